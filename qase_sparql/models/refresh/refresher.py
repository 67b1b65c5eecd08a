"""Keeping a model's predictions in step with data that changes, without training."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from qase_sparql.arrays import Ints
from qase_sparql.deadline import Deadline
from qase_sparql.graph.delta import Delta
from qase_sparql.graph.graph import Graph
from qase_sparql.models.compute.device import choose_device
from qase_sparql.models.compute.parallel import in_parallel
from qase_sparql.models.evidence.evidence_set import EvidenceSet
from qase_sparql.models.evidence.protocol import FitContext, SourceState
from qase_sparql.models.evidence.view import GraphView
from qase_sparql.models.model import Model
from qase_sparql.models.refresh.transfer import renumbered
from qase_sparql.models.report import recounted
from qase_sparql.models.scoring.constraints import Constraints
from qase_sparql.models.scoring.scoring import LinkScorer
from qase_sparql.models.scoring.table import LinkTable
from qase_sparql.models.text.graph_text import GraphText

_HUB = 100  # one link more or less says little about an entity with this many
_MOST_RESCORED = 300  # entities; for more, a full pass is about as quick


@dataclass(frozen=True)
class ModelRefresher:
    """A trained model as it applies to one state of the graph. Each method gives a new one."""

    trained: Model  # as it came from training
    graph: Graph
    model: Model  # for that graph
    device: str
    text: GraphText
    learned: Mapping[str, SourceState]  # by the sources of evidence; the same for every state of the graph
    needs_full_pass: bool = False  # whether a change was left unscored, beyond its effects on far-off links

    @classmethod
    def start(cls, trained: Model, graph: Graph, device: str, deadline: Deadline | None = None) -> ModelRefresher:
        """A full pass, if the graph is not the one that the model was trained on."""
        graph = trained.evidence_graph(graph)
        is_same = graph.fingerprint == trained.fingerprint
        model = trained if is_same else renumbered(trained, graph)
        refresher, scorer = cls(trained, graph, model, device, GraphText(graph), trained.sources)._with_scorer()
        refresher = replace(
            refresher, learned=refresher.model.sources
        )  # a source may work things out at its first load
        context = FitContext(in_parallel, deadline or Deadline())
        return refresher if is_same else refresher._with_table(scorer.whole_table(context))

    def moved_to(self, graph: Graph) -> ModelRefresher:
        """Quick: scores anew only around the entities whose triples changed.

        If those are too many, their old scores stay until a full pass, unless they now break the graph's own rules.
        """
        delta = Delta(self.graph, self.trained.evidence_graph(graph))
        moved, focus = self._carried_over(delta, self.text if delta.keeps_text else GraphText(delta.new))
        moved, scorer = moved._with_scorer()
        table = moved.model.table
        if 0 < len(focus) <= _MOST_RESCORED:
            return moved._with_table(scorer.rescored_around(table, focus))
        scores = Constraints(delta.new).reapplied(table.links, table.scores)
        return moved._with_table(replace(table, scores=scores).only(scores >= table.floor))

    def caught_up_with(self, newer: ModelRefresher) -> ModelRefresher:
        """For a full pass over data that has changed since: around those changes, the newer scores hold."""
        moved, focus = self._carried_over(Delta(self.graph, newer.graph), newer.text)
        own, theirs = moved.model.table, newer.model.table
        near = theirs.only(theirs.touches(focus))
        table = own.only(~own.touches(focus)).extended(near.links, near.scores, near.reasons[near.reason_ids])
        return replace(newer, needs_full_pass=moved.needs_full_pass)._with_table(table)

    def _carried_over(self, delta: Delta, text: GraphText) -> tuple[ModelRefresher, Ints]:
        """In the new graph's numbers, with every score as it was, and the entities that need new ones."""
        changed = delta.changed_iris()
        focus = changed[delta.new.adjacency.node_degrees[changed] <= _HUB]
        model = replace(renumbered(self.trained, delta.new), table=self.model.table.renumbered(delta))
        needs_full_pass = self.needs_full_pass or not 0 < len(focus) <= _MOST_RESCORED
        return replace(self, graph=delta.new, model=model, text=text, needs_full_pass=needs_full_pass), focus

    def _with_scorer(self) -> tuple[ModelRefresher, LinkScorer]:
        """With the sources of evidence loaded on this graph."""
        model = self.model
        assert model.adapter
        view = view_of(model, self.graph, self.text, self.device)
        evidence = EvidenceSet.load(self.learned, view, FitContext(in_parallel))
        refreshed = replace(self, model=replace(model, sources=evidence.save()))
        return refreshed, LinkScorer(evidence, model.adapter, model.newcomer_adapter, model.calibration)

    def _with_table(self, table: LinkTable) -> ModelRefresher:
        report = recounted(self.model.report, self.graph, table)
        return replace(self, model=replace(self.model, table=table, report=report))


def view_of(model: Model, graph: Graph, text: GraphText, device: str) -> GraphView:
    """What the model's sources of evidence may see of the graph in whose numbers it is."""
    scale = model.calibration.confidence_scale[0]
    return GraphView(
        graph, text, model.embedding, choose_device(device), model.effort, model.fitted_links, confidence_scale=scale
    )
