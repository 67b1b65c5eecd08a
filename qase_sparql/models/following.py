"""Keeping a model's predictions in step with data that changes, without training."""

from dataclasses import dataclass, replace

import numpy as np

from qase_sparql.deadline import Deadline
from qase_sparql.models.adapter import Adapter
from qase_sparql.models.device import choose_device
from qase_sparql.models.evidence import Evidence
from qase_sparql.models.model import Model
from qase_sparql.models.paths import PathRules
from qase_sparql.models.renumbering import Renumbering
from qase_sparql.models.report import recounted
from qase_sparql.models.scoring import rescore_around, score_candidates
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
    is_rough: bool = False  # whether a full pass would notice something more than far-off effects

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

    def warm_up(self) -> None:
        """Mines the rules now, so that the first change need not wait for them."""
        evidence, _ = self._evidence(self.model)
        for relation in range(2 * self.graph.link_predicate_count):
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
        """Quick: scores anew only around the entities whose triples changed, with the rules and text as they were."""
        graph = graph.without(self.trained.left_out)
        numbers = Renumbering(self.graph, graph)
        changed, texts_changed = numbers.changes()
        degrees = np.bincount(graph.links[:, [0, 2]].ravel(), minlength=graph.entity_count)
        focus = changed[degrees[changed] <= _HUB]
        rules = {
            int(numbers.relations[old]): numbers.path_rules(own)
            for old, own in self.rules.items()
            if numbers.relations[old] >= 0
        }
        moved = replace(self, graph=graph, text=numbers.text(self.text), rules=rules)
        model, table = renumbered(self.trained, graph), numbers.table(self.model.table)
        is_near = np.isin(table.links[:, 0], focus) | np.isin(table.links[:, 2], focus)
        near, table = table.links[is_near], table.only(~is_near)
        if 0 < len(focus) <= _MOST_RESCORED:
            table = rescore_around(*moved._evidence(model), model.calibration, table, focus, near)
        is_rough = self.is_rough or texts_changed or not 0 < len(focus) <= _MOST_RESCORED
        return replace(
            moved, model=replace(model, table=table, report=recounted(model.report, graph, table)), is_rough=is_rough
        )
