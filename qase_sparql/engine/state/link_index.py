"""Stored and predicted links behind one face, so that a link has one score wherever it is asked for."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, find, spread
from qase_sparql.engine.state.scores import SLACK
from qase_sparql.graph.deprecation import deprecated_terms
from qase_sparql.graph.graph import Graph, rows_of
from qase_sparql.models.model import Model
from qase_sparql.models.scoring.table import LEAST_WORTH_LISTING

_Scores = TypeVar("_Scores", float, Floats)
_STRIDE = 1 << 31
_LEAST_SHARE = 1e-26  # of the floor, so that no link is ruled out by rounding
_TO_ITSELF = 0.001  # lowers a link from an entity to itself, which an embedding scores high for no reason
# Each has an index of its own, so that a default query does not wade through unlikely links.
_LEVELS = (0.0, LEAST_WORTH_LISTING * SLACK, 0.05 * SLACK, 0.5 * SLACK)


@dataclass(frozen=True)
class Edges:
    """The links of one relation, sorted by source and then target. Stored ones score 1."""

    keys: Ints
    sources: Ints
    targets: Ints
    scores: Floats

    def spans(self, sources: Ints) -> tuple[Ints, Ints]:
        starts = self.sources.searchsorted(sources)
        return starts, self.sources.searchsorted(sources, side="right") - starts

    def find(self, sources: Ints, targets: Ints) -> Ints:
        return find(self.keys, sources * _STRIDE + targets)


class LinkIndex:
    """A link scores 1 if it is stored, as the model's table says if it is listed there, and else by the embedding."""

    def __init__(self, graph: Graph, model: Model) -> None:
        """The model must be numbered as this graph is."""
        self.graph, self.model, self.table = graph, model, model.table
        self._tail_offsets: list[float] = model.table.tail_offsets.tolist()
        self._edges: dict[tuple[int, float, bool], Edges] = {}

    def edges(self, relation: int, threshold: float = 0, predicted_only: bool = False) -> Edges:
        """Holds at least the listed links that reach the threshold."""
        key = (relation, _LEVELS[bisect_right(_LEVELS, threshold) - 1], predicted_only)
        if key not in self._edges:
            self._edges[key] = self._index(*key)
        return self._edges[key]

    def _index(self, relation: int, level: float, predicted_only: bool) -> Edges:
        predicate, is_inverse = divmod(relation, 2)
        own = rows_of(self.table.links, predicate)
        kept = self.table.scores[own] >= level
        parts = [self.table.links[own][kept]]
        if not predicted_only:
            parts += [triples[rows_of(triples, predicate)] for triples in (self.graph.links, self.graph.values)]
        triples = np.concatenate(parts)
        scores = np.ones(len(triples))
        scores[: len(parts[0])] = self.table.scores[own][kept]
        sources, targets = triples[:, [2, 0] if is_inverse else [0, 2]].T
        keys = sources * _STRIDE + targets
        order = np.argsort(keys)
        return Edges(keys[order], sources[order], targets[order], scores[order])

    def rejected(self, sources: Ints, relation: int) -> tuple[Ints, Ints]:
        """The links that a person has ruled out, as (index of the source, target)."""
        edges = self.edges(relation, predicted_only=True)
        rows, positions = spread(*edges.spans(sources))
        ruled_out = edges.scores[positions] == 0
        return rows[ruled_out], edges.targets[positions[ruled_out]]

    def can_rank(self, relation: int) -> bool:
        """Whether links beyond the table have a score."""
        return math.isfinite(self._tail_offsets[relation // 2])

    def _tail(self, relation: int, embedding_scores: _Scores, exp: Callable[[Any], Any] = np.exp) -> _Scores:
        """Rises with the embedding's score, and never reaches the table's floor. For one score or for many."""
        excess = embedding_scores - self._tail_offsets[relation // 2]
        above = (excess + abs(excess)) / 2
        scores: _Scores = (exp(excess - above) + above / (1 + above) + _LEAST_SHARE) * (0.49 * self.table.floor)
        return scores

    def tail_scores(self, sources: Ints, relation: int) -> Floats:
        """[sources, IRIs]: the links that are neither stored nor listed in the table; 0 for the others."""
        embedding = self.model.embedding
        scores = self._tail(relation, embedding.two_way_queries(sources, relation) @ self._iri_embeddings.T)
        scores = scores.astype(np.float64)  # products of such small scores would underflow
        scores[np.arange(len(sources)), sources] *= _TO_ITSELF
        scores[:, self.is_deprecated[: self.graph.iri_count]] = scores[self.is_deprecated[sources]] = 0
        edges = self.edges(relation)
        for row, (start, count) in enumerate(zip(*edges.spans(sources), strict=True)):
            listed = edges.targets[start : start + count]
            scores[row, listed[listed < self.graph.iri_count]] = 0
        return scores

    @cached_property
    def is_deprecated(self) -> Bools:
        return deprecated_terms(self.graph)

    @cached_property
    def _iri_embeddings(self) -> Floats:
        return self.model.embedding.entities[: self.graph.iri_count]

    def scores(self, sources: Ints, relation: int, targets: Ints, threshold: float = 0) -> Floats:
        """Each link's score. One below the threshold may be given as 0."""
        edges = self.edges(relation, threshold)
        rows = edges.find(sources, targets)
        scores = np.zeros(len(rows))
        scores[rows >= 0] = edges.scores[rows[rows >= 0]]
        if threshold < self.table.floor * SLACK and self.can_rank(relation):
            others = np.flatnonzero((rows < 0) & (np.maximum(sources, targets) < self.graph.iri_count))
            others = others[~self.is_deprecated[sources[others]] & ~self.is_deprecated[targets[others]]]
            raw = self.model.embedding.two_way_scores(sources[others], relation, targets[others])
            scores[others] = self._tail(relation, raw) * np.where(sources[others] == targets[others], _TO_ITSELF, 1)
        return scores

    def score(self, subject: str, predicate: str, value: str) -> float:
        """Of one link, given as terms; 0 if the graph lacks one of them."""
        ids, number = self.graph.term_ids, self.graph.link_predicate_ids.get(predicate)
        if number is None or subject not in ids or value not in ids:
            return 0.0
        # As `scores`, without its arrays, which would take ten times as long for one link.
        source, relation, target = ids[subject], 2 * number, ids[value]
        edges, key = self.edges(relation), source * _STRIDE + target
        keys = edges.keys.data
        if (row := bisect_left(keys, key)) < len(keys) and keys[row] == key:
            return float(edges.scores[row])
        if max(source, target) >= self.graph.iri_count or not self.can_rank(relation):
            return 0.0
        if self.is_deprecated[source] or self.is_deprecated[target]:
            return 0.0
        embedding = self.model.embedding
        raw = float(embedding.two_way_queries(source, relation).dot(embedding.entities[target]))
        return self._tail(relation, raw, math.exp) * (_TO_ITSELF if source == target else 1)

    def keys(self, sources: Ints, relation: int, targets: Ints) -> Ints:
        """A number for each predicted link, the same from either end."""
        subjects, objects = (targets, sources) if relation % 2 else (sources, targets)
        return ((relation // 2) * self.graph.iri_count + subjects) * self.graph.iri_count + objects

    def from_keys(self, keys: Ints) -> Ints:
        rest, objects = np.divmod(keys, self.graph.iri_count)
        predicates, subjects = np.divmod(rest, self.graph.iri_count)
        return np.column_stack([subjects, predicates, objects])

    def predicates_of(self, keys: Ints) -> Ints:
        return keys // max(self.graph.iri_count, 1) ** 2
