"""Queries sampled from a graph, and their exact answers, many at a time."""

from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, distinct, run_starts, spread
from qase_sparql.graph.adjacency import Adjacency
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.views.restrictions import as_pattern
from qase_sparql.models.cones.queries import ALL_OF, ANCHOR, ANY_OF, Queries, Shape

SHAPES = {
    "1p": Shape((ALL_OF, ANCHOR), (-1, 0)),
    "2p": Shape((ALL_OF, ALL_OF, ANCHOR), (-1, 0, 1)),
    "3p": Shape((ALL_OF, ALL_OF, ALL_OF, ANCHOR), (-1, 0, 1, 2)),
    "2i": Shape((ALL_OF, ANCHOR, ANCHOR), (-1, 0, 0)),
    "3i": Shape((ALL_OF, ANCHOR, ANCHOR, ANCHOR), (-1, 0, 0, 0)),
    "ip": Shape((ALL_OF, ALL_OF, ANCHOR, ANCHOR), (-1, 0, 1, 1)),
    "pi": Shape((ALL_OF, ALL_OF, ANCHOR, ANCHOR), (-1, 0, 0, 1)),
    "2u": Shape((ANY_OF, ANCHOR, ANCHOR), (-1, 0, 0)),
    "up": Shape((ALL_OF, ANY_OF, ANCHOR, ANCHOR), (-1, 0, 1, 1)),
}
_WIDEST_STEP = 1000


@dataclass(frozen=True)
class Answers:
    """The answers of many queries."""

    keys: Ints  # sorted: query * entity count + entity
    stride: int
    widths: Floats  # for each query, the most links that one of its steps followed

    @property
    def complete(self) -> Bools:
        """Whether each query stayed narrow enough to be followed."""
        return self.widths <= _WIDEST_STEP

    def spans(self, queries: Ints) -> tuple[Ints, Ints]:
        starts = self.keys.searchsorted(queries * self.stride)
        return starts, self.keys.searchsorted((queries + 1) * self.stride) - starts

    def of(self, queries: Ints) -> tuple[Ints, Ints]:
        """(index of the query, answer)."""
        rows, positions = spread(*self.spans(queries))
        return rows, self.keys[positions] % self.stride


class QuerySampler:
    """Draws queries of a given shape that have an answer, and finds their answers."""

    def __init__(self, graph: Graph, links: Ints) -> None:
        self._graph = graph
        self.adjacency = adjacency = Adjacency(links, graph.entity_count, graph.link_predicate_count)
        self._by_source = np.argsort(adjacency.sources, kind="stable")
        self._degrees = adjacency.node_degrees
        self._starts = np.cumsum(self._degrees) - self._degrees

    def sample(self, shape: Shape, count: int, random: np.random.Generator) -> Queries:
        """Walks back from a target, along links in either direction. Some draws are dropped."""
        entities = np.zeros((count, len(shape.kinds)), dtype=np.int64)
        relations = np.zeros_like(entities)
        # By degree, a few hubs would be the target of most queries.
        weights = np.minimum(self._degrees, 8 * np.sqrt(self._degrees))
        entities[:, 0] = random.choice(len(weights), count, p=weights / weights.sum())
        sound = np.ones(count, dtype=bool)
        for node, parent in enumerate(shape.parents[1:], 1):
            ends = entities[:, parent]
            if shape.kinds[parent] == ANY_OF and node != shape.children(parent)[0]:
                ends = self.peers(relations[:, node - 1], random)
            edges = self._by_source[self._starts[ends] + random.integers(self._degrees[ends])]
            entities[:, node], relations[:, node] = self.adjacency.targets[edges], self.adjacency.relations[edges] ^ 1
            for other in range(node):
                same_relation = relations[:, other] == relations[:, node]
                sound &= (entities[:, other] != entities[:, node]) | (shape.parents[other] == parent) & ~same_relation
            if shape.kinds[node] == ANCHOR:
                sound &= entities[:, node] < self._graph.named_count
        return Queries(shape, entities[sound], relations[sound])

    def peers(self, relations: Ints, random: np.random.Generator) -> Ints:
        """For each relation, one of its targets."""
        starts, stops = (self.adjacency.relations.searchsorted(key) for key in (relations, relations + 1))
        return np.asarray(self.adjacency.targets[random.integers(starts, stops)])

    def answers(self, queries: Queries) -> Answers:
        shape, stride = queries.shape, self._graph.entity_count
        widths = np.zeros(len(queries))

        def values(node: int) -> Ints:
            if shape.kinds[node] == ANCHOR:
                return np.arange(len(queries)) * stride + queries.entities[:, node]
            keys = np.sort(np.concatenate([step(child) for child in shape.children(node)]))
            starts = run_starts(keys)
            needed = len(shape.children(node)) if shape.kinds[node] == ALL_OF else 1
            return keys[starts[np.diff(starts, append=len(keys)) >= needed]]

        def step(node: int) -> Ints:
            owners, sources = np.divmod(values(node), stride)
            starts, counts = self.adjacency.spans(sources, queries.relations[owners, node])
            np.maximum(widths, np.bincount(owners, counts, len(queries)), out=widths)
            rows, positions = spread(starts, counts * (widths[owners] <= _WIDEST_STEP))
            return distinct(owners[rows] * stride + self.adjacency.targets[positions])

        return Answers(values(0), stride, widths)


def as_sparql(queries: Queries, row: int, graph: Graph) -> str:
    shape = queries.shape

    def term(node: int) -> str:
        return (
            graph.terms[queries.entities[row, node]] if shape.kinds[node] == ANCHOR else f"?x{node}" if node else "?t"
        )

    def branch(node: int) -> str:
        predicate, is_inverse = divmod(int(queries.relations[row, node]), 2)
        subject, value = (term(node), term(shape.parents[node]))[:: -1 if is_inverse else 1]
        return f"{pattern(node)}{as_pattern(subject, graph.predicates[predicate], value)} . "

    def pattern(node: int) -> str:
        branches = list(map(branch, shape.children(node)))
        return "UNION ".join(f"{{ {each}}} " for each in branches) if shape.kinds[node] == ANY_OF else "".join(branches)

    return f"SELECT DISTINCT ?t {{ {pattern(0)}}}"
