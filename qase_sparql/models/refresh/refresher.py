"""Keeping a model's predictions in step with data that changes, without training."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from qase_sparql.arrays import Ints
from qase_sparql.deadline import Deadline
from qase_sparql.graph.delta import Delta
from qase_sparql.graph.graph import HUB_LINKS, Graph
from qase_sparql.models.compute.device import choose_device
from qase_sparql.models.compute.parallel import in_parallel
from qase_sparql.models.evidence.evidence_set import EvidenceSet
from qase_sparql.models.evidence.protocol import FitContext, SourceState
from qase_sparql.models.evidence.view import GraphView
from qase_sparql.models.model import Model
from qase_sparql.models.refresh.needed import Needed
from qase_sparql.models.refresh.transfer import renumbered, with_same_numbers
from qase_sparql.models.report import recounted
from qase_sparql.models.scoring.constraints import Constraints
from qase_sparql.models.scoring.scoring import LinkScorer
from qase_sparql.models.scoring.table import LinkTable
from qase_sparql.models.text.graph_text import GraphText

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
    # By predicate, the entities whose links of it are still to be scored anew.
    unscored: Mapping[int, Ints] = field(default_factory=dict)
    scorer: LinkScorer | None = None  # on this graph, while it is needed for those

    @classmethod
    def start(cls, trained: Model, graph: Graph, device: str, deadline: Deadline | None = None) -> ModelRefresher:
        """A full pass, if the graph is not the one that the model was trained on."""
        graph = trained.evidence_graph(graph)
        is_same = graph.fingerprint == trained.fingerprint
        model = trained if is_same else renumbered(trained, graph)
        loaded = cls(trained, graph, model, device, GraphText(graph), trained.sources)._with_scorer()
        # A source may work things out at its first load.
        refresher, context = (
            replace(loaded, learned=loaded.model.sources, scorer=None),
            FitContext(in_parallel, deadline or Deadline()),
        )
        assert loaded.scorer
        return refresher if is_same else refresher._with_table(loaded.scorer.whole_table(context))

    def moved_to(self, graph: Graph) -> ModelRefresher:
        """Quick: it only notes the entities whose triples changed, for `scored`.

        If those are too many, their old scores stay until a full pass, unless they now break the graph's own rules.
        """
        delta = Delta(self.graph, self.trained.evidence_graph(graph))
        moved, focus = self._carried_over(delta, self.text if delta.keeps_text else GraphText(delta.new, self.text))
        table = moved.model.table
        earlier = {int(delta.link_predicates[number]): delta.terms[own] for number, own in self.unscored.items()}
        unscored = {
            number: own
            for number in np.flatnonzero(np.isfinite(table.tail_offsets)).tolist()
            if len(own := _named(np.union1d(focus, earlier.get(number, focus)), delta.new))
        }
        if is_too_large := not len(focus) or max(map(len, [focus, *unscored.values()])) > _MOST_RESCORED:
            scores = Constraints(delta.new).reapplied(table.links, table.scores)
            table = replace(table, scores=scores).only(scores >= table.floor)
        moved = replace(moved, unscored=unscored, needs_full_pass=self.needs_full_pass or is_too_large)
        return moved._with_scorer()._with_table(table)

    def due(self, needed: Needed) -> dict[int, Ints]:
        """By predicate, the entities that are to be scored anew for this request."""
        graph, found = self.graph, {}
        for number, own in self.unscored.items():
            if needed.predicates is None or graph.predicates[number] in needed.predicates:
                is_all = needed.others_too and len(own) <= _MOST_RESCORED
                found[number] = own if is_all else own[np.isin(own, list(map(graph.entity_id, needed.entities)))]
        return {number: own for number, own in found.items() if len(own)}

    def scored(self, needed: Needed) -> ModelRefresher:
        if not (due := self.due(needed)):
            return self
        assert self.scorer
        left = {**self.unscored, **{number: np.setdiff1d(self.unscored[number], own) for number, own in due.items()}}
        left = {number: own for number, own in left.items() if len(own)}
        table = self.scorer.rescored_around(self.model.table, due)
        return replace(self, unscored=left, scorer=self.scorer if left else None)._with_table(table)

    def caught_up_with(self, newer: ModelRefresher) -> ModelRefresher:
        """For a full pass over data that has changed since: around those changes, the newer scores hold."""
        moved, focus = self._carried_over(Delta(self.graph, newer.graph), newer.text)
        own, theirs = moved.model.table, newer.model.table
        near = theirs.only(theirs.touches(focus))
        table = own.only(~own.touches(focus)).extended(near.links, near.scores, near.reasons[near.reason_ids])
        unscored = {number: np.intersect1d(each, focus) for number, each in newer.unscored.items()}
        is_too_large = not 0 < len(focus) <= _MOST_RESCORED
        return replace(newer, unscored=unscored, needs_full_pass=is_too_large)._with_table(table)

    def _carried_over(self, delta: Delta, text: GraphText) -> tuple[ModelRefresher, Ints]:
        """In the new graph's numbers, with every score as it was, and the entities that need new ones."""
        changed = delta.changed_iris
        model = with_same_numbers(self.model, delta) or renumbered(self.trained, delta.new)
        model = replace(model, table=self.model.table.renumbered(delta))
        moved = replace(self, graph=delta.new, model=model, text=text)
        return moved, changed[delta.new.degrees[changed] <= HUB_LINKS]

    def _with_scorer(self) -> ModelRefresher:
        """With the sources of evidence loaded on this graph."""
        model = self.model
        assert model.adapter
        view = view_of(model, self.graph, self.text, self.device)
        evidence = EvidenceSet.load(self.learned, view, FitContext(in_parallel))
        scorer = LinkScorer(evidence, model.adapter, model.newcomer_adapter, model.calibration)
        return replace(self, model=replace(model, sources=evidence.save()), scorer=scorer)

    def _with_table(self, table: LinkTable) -> ModelRefresher:
        report = recounted(self.model.report, self.graph, table)
        return replace(self, model=replace(self.model, table=table, report=report))


def _named(entities: Ints, graph: Graph) -> Ints:
    return entities[(entities >= 0) & (entities < graph.named_count)]


def view_of(model: Model, graph: Graph, text: GraphText, device: str) -> GraphView:
    """What the model's sources of evidence may see of the graph in whose numbers it is."""
    scale = model.calibration.confidence_scale[0]
    return GraphView(
        graph, text, model.embedding, choose_device(device), model.effort, model.fitted_links, confidence_scale=scale
    )
