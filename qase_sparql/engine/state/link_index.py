"""Stored, entailed and predicted links behind one face, so that a link has one score wherever it is asked for."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from qase_grammar.cnf import Matches
from qase_sparql.arrays import Bools, Floats, Ints, spread
from qase_sparql.engine.state.edges import Edges
from qase_sparql.engine.state.scores import SLACK
from qase_sparql.graph.deprecation import deprecated_terms
from qase_sparql.graph.graph import rows_of
from qase_sparql.models.compute.device_vectors import DeviceVectors
from qase_sparql.models.model import Model
from qase_sparql.models.scoring.table import LEAST_WORTH_LISTING
from qase_sparql.reasoning.entailment import Entailment
from qase_sparql.reasoning.pairs import NO_PAIRS, STRIDE

_LEAST_SHARE = 1e-26  # of the floor, so that no link is ruled out by rounding
_TO_ITSELF = 0.001  # lowers a link from an entity to itself, which an embedding scores high for no reason
# Each has an index of its own, so that a default query does not wade through unlikely links.
_LEVELS = (0.0, LEAST_WORTH_LISTING * SLACK, 0.05 * SLACK, 0.5 * SLACK)


class LinkIndex:
    """A link scores 1 if it is stored or entailed, else as the model's table says, and else by the embedding.

    Predicates are numbered as the entailment numbers them.
    """

    def __init__(self, entailment: Entailment, model: Model, device: str = "cpu") -> None:
        """The model must be numbered as the entailment's graph is."""
        self.entailment, self.graph, self.model, self.table = entailment, entailment.graph, model, model.table
        self.predicate_ids, self._device = entailment.predicate_ids, device
        self._tail_offsets: list[float] = model.table.tail_offsets.tolist()
        self._edges: dict[tuple[int, float, Matches], Edges] = {}
        self._possible: dict[int, Bools] = {}

    def edges(self, relation: int, threshold: float = 0, matches: Matches = "any") -> Edges:
        """Holds at least the listed links that reach the threshold, and the entailed ones unless they are too many."""
        key = (relation, _LEVELS[bisect_right(_LEVELS, threshold) - 1], matches)
        if key not in self._edges:
            self._edges[key] = self._index(*key).with_entailed(self.entailment.all_links(relation), matches)
        return self._edges[key]

    def edges_from(self, sources: Ints, relation: int, threshold: float = 0, matches: Matches = "any") -> Edges:
        """With all the entailed links of these sources. If even those are too many, it has only some of the sources."""
        edges = self.edges(relation, threshold, matches)
        if not edges.lacks_entailed:
            return edges
        covered, entailed = next(self.entailment.in_batches(sources, relation), (sources[:0], NO_PAIRS))
        is_literal = sources >= self.graph.entity_count
        edges = edges.take(spread(*edges.spans(np.union1d(covered, sources[is_literal])))[1])
        is_cut = bool((sources[~is_literal] > covered.max(initial=-1)).any())
        return replace(edges.with_entailed(entailed, matches), lacks_entailed=is_cut)

    def _index(self, relation: int, level: float, matches: Matches) -> Edges:
        predicate, is_inverse = divmod(relation, 2)
        own = rows_of(self.table.links, predicate)
        kept = (self.table.scores[own] >= level) & (matches != "entailed")
        parts = [self.table.links[own][kept]]
        if matches == "any":
            parts += [triples[rows_of(triples, predicate)] for triples in (self.graph.stored_links, self.graph.values)]
        triples = np.concatenate(parts)
        scores = np.ones(len(triples))
        scores[: len(parts[0])] = self.table.scores[own][kept]
        sources, targets = triples[:, [2, 0] if is_inverse else [0, 2]].T
        return Edges.of(sources * STRIDE + targets, scores)

    def can_rank(self, relation: int) -> bool:
        """Whether links beyond the table have a score."""
        return relation // 2 < len(self._tail_offsets) and math.isfinite(self._tail_offsets[relation // 2])

    def possible_targets(self, relation: int) -> Bools:
        """For each IRI and category, whether a predicted link of the relation could lead to it."""
        if relation not in self._possible:
            is_possible = self.graph.possible_targets(relation) & ~self.is_deprecated
            self._possible[relation] = is_possible[: self.graph.named_count]
        return self._possible[relation]

    def _tail[Scores: (float, Floats)](
        self, relation: int, embedding_scores: Scores, exp: Callable[[Any], Any] = np.exp
    ) -> Scores:
        """Rises with the embedding's score, and never reaches the table's floor. For one score or for many."""
        excess = embedding_scores - self._tail_offsets[relation // 2]
        above = (excess + abs(excess)) / 2
        scores: Scores = (exp(excess - above) + above / (1 + above) + _LEAST_SHARE) * (0.49 * self.table.floor)
        return scores

    def tail_scores(self, sources: Ints, relation: int) -> Floats:
        """[sources, IRIs]: the links that are neither stored nor listed in the table; 0 for the others."""
        queries = self.model.embedding.two_way_queries(sources, relation)
        scores = self._iri_vectors.scores(queries, partial(self._tail, relation))
        scores = np.asarray(scores, np.float64)  # products of such small scores would underflow
        scores[np.arange(len(sources)), sources] *= _TO_ITSELF
        scores[:, ~self.possible_targets(relation)] = scores[~self.possible_targets(relation ^ 1)[sources]] = 0
        edges = self.edges_from(sources, relation)
        for row, (start, count) in enumerate(zip(*edges.spans(sources), strict=True)):
            listed = edges.targets[start : start + count]
            scores[row, listed[listed < self.graph.named_count]] = 0
        return scores

    @cached_property
    def is_deprecated(self) -> Bools:
        return deprecated_terms(self.graph)

    @cached_property
    def _iri_vectors(self) -> DeviceVectors:
        return DeviceVectors.on(self._device, self.model.embedding.entities[: self.graph.named_count])

    def scores(self, edges: Edges, sources: Ints, relation: int, targets: Ints, threshold: float = 0) -> Floats:
        """Each link's score, by these edges of its relation. One below the threshold may be given as 0."""
        rows = edges.find(sources, targets)
        scores = np.zeros(len(rows))
        scores[rows >= 0] = edges.scores[rows[rows >= 0]]
        if threshold < self.table.floor * SLACK and self.can_rank(relation):
            others = np.flatnonzero((rows < 0) & (np.maximum(sources, targets) < self.graph.named_count))
            may_start, may_end = self.possible_targets(relation ^ 1), self.possible_targets(relation)
            others = others[may_start[sources[others]] & may_end[targets[others]]]
            raw = self.model.embedding.two_way_scores(sources[others], relation, targets[others])
            factors = np.where(sources[others] == targets[others], _TO_ITSELF, 1)
            tail = self._tail(relation, raw)
            scores[others] = tail * factors
        return scores

    def score(self, source: int, predicate: int, target: int) -> float:
        """As `scores`, without its arrays, which would take ten times as long for one link."""
        relation, key = 2 * predicate, source * STRIDE + target
        if (edges := self.edges(relation)).lacks_entailed:
            edges = self.edges_from(np.array([source]), relation)
        keys = edges.keys.data
        if (row := bisect_left(keys, key)) < len(keys) and keys[row] == key:
            return float(edges.scores[row])
        if max(source, target) >= self.graph.named_count or not self.can_rank(relation):
            return 0.0
        if not (self.possible_targets(relation + 1)[source] and self.possible_targets(relation)[target]):
            return 0.0
        embedding = self.model.embedding
        raw = float(embedding.two_way_queries(source, relation).dot(embedding.entities[target]))
        return self._tail(relation, raw, math.exp) * (_TO_ITSELF if source == target else 1)

    def keys(self, sources: Ints, relation: int, targets: Ints) -> Ints:
        """A number for each predicted link, the same from either end."""
        subjects, objects = (targets, sources) if relation % 2 else (sources, targets)
        return ((relation // 2) * self.graph.named_count + subjects) * self.graph.named_count + objects

    def from_keys(self, keys: Ints) -> Ints:
        rest, objects = np.divmod(keys, self.graph.named_count)
        predicates, subjects = np.divmod(rest, self.graph.named_count)
        return np.column_stack([subjects, predicates, objects])

    def entailed_keys(self, sources: Ints, relation: int, targets: Ints) -> Ints:
        """A number below -1 for each entailed link, whose ends may be blank nodes."""
        subjects, objects = (targets, sources) if relation % 2 else (sources, targets)
        return -2 - np.ravel_multi_index((relation // 2, subjects, objects), self._entailed_shape, mode="clip")

    def from_entailed_keys(self, keys: Ints) -> Ints:
        return np.column_stack(np.unravel_index(-2 - keys, self._entailed_shape))[:, [1, 0, 2]]

    @cached_property
    def _entailed_shape(self) -> tuple[int, int, int]:
        return len(self.predicate_ids), self.graph.entity_count, self.graph.entity_count

    def predicates_of(self, keys: Ints) -> Ints:
        return keys // max(self.graph.named_count, 1) ** 2
