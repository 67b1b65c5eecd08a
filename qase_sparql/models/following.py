"""Keeping a model's predictions in step with data that changes, without training."""

from dataclasses import dataclass, replace

import numpy as np

from qase_sparql.arrays import Bools, Ints, distinct, row_keys
from qase_sparql.deadline import Deadline
from qase_sparql.models.adapter import Adapter
from qase_sparql.models.device import choose_device
from qase_sparql.models.evidence import Evidence
from qase_sparql.models.model import Model
from qase_sparql.models.paths import PathRules
from qase_sparql.models.reasons import NO_RULE
from qase_sparql.models.report import recounted
from qase_sparql.models.scoring import rescore_around, score_candidates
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
            graph.links,
            embedded_links=model.fitted_links,
            thinning=model.calibration.thinning[0],
        )
        evidence.mined = self.rules
        return evidence, Adapter(model.adapter, model.embedding, device)

    def moved_to(self, graph: Graph) -> "Follower":
        """Quick: scores anew only around the entities whose triples changed, with the rules and text as they were."""
        graph = graph.without(self.trained.left_out)
        numbers = _Renumbering(self.graph, graph)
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


class _Renumbering:
    """From one graph's numbers to another's. What is gone, and -1 itself, become -1."""

    def __init__(self, old: Graph, new: Graph) -> None:
        self._old, self._new = old, new
        ids = new.term_ids
        self.terms = np.array([*(ids.get(term, -1) for term in old.terms), -1])
        self.entities = np.where(self.terms < new.entity_count, self.terms, -1)
        self.predicates = np.array([*(new.predicate_ids.get(iri, -1) for iri in old.predicates), -1])
        links = self.predicates[: old.link_predicate_count]
        links = np.where(links < new.link_predicate_count, links, -1)
        self._link_predicates = links
        # The relations of paths go on past the links', to the mentions.
        self.relations = self._both_ways(np.append(links, new.link_predicate_count + np.arange(1000)))

    @staticmethod
    def _both_ways(predicates: Ints) -> Ints:
        return np.append(np.where(predicates[:, None] >= 0, 2 * predicates[:, None] + np.arange(2), -1), -1)

    def changes(self) -> tuple[Ints, bool]:
        """The entities of the triples that came or went, and whether any of those has a literal."""
        old, new = (np.concatenate([graph.links, graph.values]) for graph in (self._old, self._new))
        both = np.concatenate(
            [np.column_stack([self.terms[old[:, 0]], self.predicates[old[:, 1]], self.terms[old[:, 2]]]), new]
        )
        _, groups, counts = np.unique(row_keys(both.T, len(both)), return_inverse=True, return_counts=True)
        is_changed: Bools = (counts[groups] == 1) | (both.min(axis=1, initial=0) < 0)
        has_literal = np.append(old[:, 2] >= self._old.entity_count, new[:, 2] >= self._new.entity_count)
        ends = distinct(both[is_changed][:, [0, 2]].ravel())
        return ends[(ends >= 0) & (ends < self._new.iri_count)], bool(has_literal[is_changed].any())

    def path_rules(self, rules: PathRules) -> PathRules:
        bodies = self.relations[rules.bodies]
        kept = ((bodies >= 0) == (rules.bodies >= 0)).all(axis=1)
        return PathRules(bodies[kept], rules.support[kept], rules.cases[kept], rules.filled_cases[kept])

    def text(self, text: TextEvidence) -> TextEvidence:
        mentions = np.column_stack(
            [self.entities[text.mentions[:, 0]], text.mentions[:, 1], self.entities[text.mentions[:, 2]]]
        )
        users, words = np.divmod(text.words_used, max(text.word_count, 1))
        owners = self.entities[text.name_owners]
        order = np.argsort(owners, kind="stable")
        return replace(
            text,
            mentions=mentions[mentions.min(axis=1, initial=0) >= 0],
            words_used=np.sort(self.entities[users] * text.word_count + words),
            name_owners=owners[order],
            name_words=text.name_words[order],
            name_weights=text.name_weights[order],
        )

    def table(self, table: LinkTable) -> LinkTable:
        """Less the links that are now stored, or that have lost a term."""
        links = np.column_stack(
            [
                self.entities[table.links[:, 0]],
                self._link_predicates[table.links[:, 1]],
                self.entities[table.links[:, 2]],
            ]
        )
        kept = np.flatnonzero(links.min(axis=1, initial=0) >= 0)
        kept = kept[~self._new.has_links(links[kept])]
        reasons = table.reasons.copy()  # columns as in `Reason`
        bodies = np.where(
            reasons[:, 3:4] == 1,
            self.relations[np.minimum(reasons[:, 5:], len(self.relations) - 1)],
            self._both_ways(self.predicates[:-1])[np.minimum(reasons[:, 5:], 2 * len(self._old.predicates))],
        )
        is_lost = ((bodies < 0) & (reasons[:, 5:] >= 0)).any(axis=1) | (self.terms[reasons[:, 4]] < 0) & (
            reasons[:, 4] >= 0
        )
        reasons[:, 0], reasons[:, 4], reasons[:, 5:] = self.relations[reasons[:, 0]], self.terms[reasons[:, 4]], bodies
        reasons[is_lost, 1] = NO_RULE
        offsets = np.full(self._new.link_predicate_count, np.inf, np.float32)
        offsets[self._link_predicates[self._link_predicates >= 0]] = table.tail_offsets[self._link_predicates >= 0]
        mentions = self.entities[table.mentions]
        moved = replace(
            table,
            links=links,
            reasons=reasons,
            tail_offsets=offsets,
            mentions=mentions[mentions.min(axis=1, initial=0) >= 0],
        )
        return moved.only(kept)
