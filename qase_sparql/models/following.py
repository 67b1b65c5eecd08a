"""Keeping a model's predictions in step with data that changes, without training."""

from dataclasses import dataclass, replace

from qase_sparql.arrays import Ints
from qase_sparql.deadline import Deadline
from qase_sparql.models.adapter import Adapter
from qase_sparql.models.device import choose_device
from qase_sparql.models.evidence import Evidence
from qase_sparql.models.model import Model
from qase_sparql.models.paths import PathRules
from qase_sparql.models.renumbering import Renumbering
from qase_sparql.models.report import recounted
from qase_sparql.models.scoring import constrained, rescore_around, score_candidates
from qase_sparql.models.table import LinkTable
from qase_sparql.models.text import TextEvidence, read_text_evidence
from qase_sparql.models.transfer import renumbered
from qase_sparql.store.graph import Graph

_HUB = 100  # one link more or less says little about an entity with this many
_MOST_RESCORED = 300


@dataclass(frozen=True)
class Follower:
    trained: Model  # as it came from training
    graph: Graph
    model: Model  # for that graph
    device: str
    text: TextEvidence
    rules: dict[int, PathRules]  # those mined so far, by relation
    needs_full_pass: bool = False  # whether a full pass would notice something more than far-off effects

    @classmethod
    def start(cls, trained: Model, graph: Graph, device: str, deadline: Deadline | None = None) -> "Follower":
        """A full pass, if the graph is not the one that the model was trained on."""
        graph = graph.without(trained.left_out)
        follower = cls(trained, graph, trained, device, read_text_evidence(graph), {})
        if graph.fingerprint == trained.fingerprint:
            return follower
        model = renumbered(trained, graph)
        evidence, adapter = follower._evidence(model)
        table = score_candidates(evidence, adapter, model.calibration, deadline or Deadline(), lambda: None)
        return replace(follower, model=replace(model, table=table, report=recounted(model.report, graph, table)))

    def warm_up(self, deadline: Deadline | None = None) -> None:
        """Mines the rules now, so that the first change need not wait for them."""
        evidence, _ = self._evidence(self.model)
        for relation in range(2 * self.graph.link_predicate_count):
            if deadline and deadline.passed:
                return
            evidence.path_rules(evidence.slots(relation), evidence.slots(relation ^ 1))

    def _evidence(self, model: Model) -> tuple[Evidence, Adapter]:
        device, graph = choose_device(self.device), self.graph
        evidence = Evidence(
            graph,
            self.text,
            model.embedding,
            device,
            model.effort,
            graph.links,
            embedded_links=model.fitted_links,
            thinning=model.calibration.thinning[0],
        )
        evidence.mined = self.rules
        return evidence, Adapter(model.adapter, model.embedding, device)

    def moved_to(self, graph: Graph) -> "Follower":
        """Quick: scores anew only around the entities whose triples changed, with the rules and text as they were.

        If those are too many, their old scores stay until a full pass, unless they now break the graph's own rules.
        """
        moved, focus = self._carried_to(graph.without(self.trained.left_out))
        table = moved.model.table
        is_near = table.touches(focus)
        if len(focus) > _MOST_RESCORED:
            table = constrained(moved.graph, table)
        elif len(focus):
            evidence, adapter = moved._evidence(moved.model)
            far, near = table.only(~is_near), table.links[is_near]
            table = rescore_around(evidence, adapter, moved.model.calibration, far, focus, near)
        return moved._with_table(table)

    def caught_up_with(self, newer: "Follower") -> "Follower":
        """For a full pass over data that has changed since: around those changes, the newer scores hold."""
        moved, focus = self._carried_to(newer.graph)
        own, theirs = moved.model.table, newer.model.table
        near = theirs.only(theirs.touches(focus))
        return moved._with_table(
            own.only(~own.touches(focus)).extended(near.links, near.scores, near.reasons[near.reason_ids])
        )

    def _carried_to(self, graph: Graph) -> tuple["Follower", Ints]:
        """In the new graph's numbers, with every score as it was, and the entities that need new ones."""
        numbers = Renumbering(self.graph, graph)
        changed, texts_changed = numbers.changes()
        focus = changed[graph.adjacency.node_degrees[changed] <= _HUB]
        rules = {
            int(numbers.relations[old]): numbers.path_rules(own)
            for old, own in self.rules.items()
            if numbers.relations[old] >= 0
        }
        model = replace(renumbered(self.trained, graph), table=numbers.table(self.model.table))
        needs_full_pass = self.needs_full_pass or texts_changed or not 0 < len(focus) <= _MOST_RESCORED
        return Follower(self.trained, graph, model, self.device, numbers.text(self.text), rules, needs_full_pass), focus

    def _with_table(self, table: LinkTable) -> "Follower":
        report = recounted(self.model.report, self.graph, table)
        return replace(self, model=replace(self.model, table=table, report=report))
