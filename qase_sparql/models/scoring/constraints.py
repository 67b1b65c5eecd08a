"""The graph's own rules, learned from its data or declared in it, which no prediction may break."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from qase_sparql.arrays import Bools, Floats, Ints, distinct, find, rank_in_group
from qase_sparql.graph.adjacency import Adjacency
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.w3c import HIERARCHIES, owl
from qase_sparql.models.scoring.calibration import HIGHEST_SCORE
from qase_sparql.store.terms import RDF_TYPE, lexical_form

_SHACL = "http://www.w3.org/ns/shacl#"
_DECLARED_SINGLE = (owl("FunctionalProperty"), owl("InverseFunctionalProperty"))
# Of the subjects, and of the objects. Most objects of any sparse predicate have one link, so they need more.
_SINGLE_SHARE = (0.95, 0.99)
_FEWEST_CASES = 10  # fewer show no rule
_DEEPEST_HIERARCHY = 30
HIGHEST_IF_BROKEN = 0.02


def lowered(scores: Floats) -> Floats:
    """For links that break a rule: in the same order, at a score that no default shows."""
    return np.asarray(scores * HIGHEST_IF_BROKEN / (scores + HIGHEST_IF_BROKEN))


class Constraints:
    """Reads the rules from the stored links. `assumed` links fill their slots too, but show no rule."""

    def __init__(self, graph: Graph, assumed: Ints | None = None) -> None:
        self._graph, self._unfit = graph, dict[int, Bools]()
        self._adjacency = self._filled = graph.adjacency
        if assumed is not None:
            self._filled = Adjacency(
                np.concatenate([graph.links, assumed]), graph.entity_count, graph.link_predicate_count
            )
        self._type = graph.link_predicate_ids.get(RDF_TYPE, -1)
        typed, _, classes = graph.links[graph.links[:, 1] == self._type].T
        shape = (graph.entity_count, graph.entity_count)
        self._classes = sparse.csr_array((np.ones(len(typed), np.float32), (typed, classes)), shape=shape)
        self._is_vocabulary = np.zeros(graph.entity_count, dtype=bool)
        self._is_vocabulary[classes] = True
        self._is_vocabulary[[graph.term_ids[iri] for iri in graph.predicates if iri in graph.term_ids]] = True

    def applied(self, predicate: int, subjects: Ints, objects: Ints, scores: Floats) -> Floats:
        broken = np.logical_or.reduce(list(self._breaches(predicate, subjects, objects, scores)))
        scores = np.where(broken, lowered(scores), scores)
        for relation, ends in ((2 * predicate, subjects), (2 * predicate + 1, objects)):
            if self._is_single_valued(relation):  # its candidates exclude each other
                scores = scores / np.maximum(np.bincount(ends, scores)[ends] / HIGHEST_SCORE, 1)
        return scores.astype(np.float32)

    def reapplied(self, links: Ints, scores: Floats) -> Floats:
        """To links of any predicates, after the graph or their scores have changed. None is lowered twice."""
        result = scores.astype(np.float32)
        for predicate in distinct(links[:, 1]).tolist():
            rows = np.flatnonzero((links[:, 1] == predicate) & (scores >= HIGHEST_IF_BROKEN))
            if len(rows):
                result[rows] = self.applied(predicate, links[rows, 0], links[rows, 2], scores[rows])
        return result

    def _breaches(self, predicate: int, subjects: Ints, objects: Ints, scores: Floats) -> Iterator[Bools]:
        graph = self._graph
        for relation, ends in ((2 * predicate, subjects), (2 * predicate + 1, objects)):
            if self._is_single_valued(relation):
                yield self._filled.degrees(ends, relation) > 0
            yield self.unfit_sources(relation)[ends]
        yield from self._past_max_count(predicate, subjects, scores)
        if predicate == self._type:
            yield self._clashes(subjects, objects, scores)
            w3c = [
                number for number in distinct(objects).tolist() if graph.terms[number].startswith("<http://www.w3.org/")
            ]
            yield self._is_vocabulary[subjects] & ~np.isin(objects, w3c)
        iri = graph.predicates[predicate]
        if iri in HIERARCHIES or self._declares(iri, owl("TransitiveProperty")):
            yield self._reaches(predicate, subjects, objects) | self._reaches(predicate, objects, subjects)

    def unfit_sources(self, relation: int) -> Bools:
        """The entities that, by their classes, cannot have the relation."""
        if relation not in self._unfit:
            is_unfit = np.zeros(self._graph.entity_count, bool)
            if relation // 2 != self._type and len(holders := self._holders(relation)):
                is_unfit = self._is_of_unseen_class(holders)
                is_unfit |= self._is_vocabulary & (self._is_vocabulary[holders].mean() < 0.5)
            self._unfit[relation] = is_unfit
        return self._unfit[relation]

    def _holders(self, relation: int) -> Ints:
        return distinct(self._adjacency.sources[self._adjacency.of_relation(relation)])

    def _objects(self, subject: int, predicate: str) -> list[int]:
        graph, number = self._graph, self._graph.predicate_ids.get(predicate, -1)
        triples = graph.links if number < graph.link_predicate_count else graph.values
        return list(triples[(triples[:, 0] == subject) & (triples[:, 1] == number), 2].tolist())

    def _declares(self, predicate: str, kind: str) -> bool:
        ids = self._graph.term_ids
        return predicate in ids and kind in ids and bool(self._classes[ids[predicate], ids[kind]])

    def _is_single_valued(self, relation: int) -> bool:
        single = self._adjacency.degrees(self._holders(relation), relation) == 1
        if self._declares(self._graph.predicates[relation // 2], _DECLARED_SINGLE[relation % 2]) and single.all():
            return True
        return len(single) >= _FEWEST_CASES and bool(single.mean() >= _SINGLE_SHARE[relation % 2])

    def _is_of_unseen_class(self, holders: Ints) -> Bools:
        """Domain and range: the entity has classes, and none of these holders has one of them."""
        classes = self._classes[holders]
        if np.count_nonzero(np.diff(classes.indptr)) < _FEWEST_CASES:
            return np.zeros(self._graph.entity_count, dtype=bool)
        has_seen_class = self._classes @ classes.sum(axis=0) > 0
        return np.asarray((np.diff(self._classes.indptr) > 0) & ~has_seen_class)

    @cached_property
    def _class_pairs(self) -> Ints:
        first, second = (self._classes.T @ self._classes).tocoo().coords
        return distinct(first.astype(np.int64) * self._graph.entity_count + second)

    def _clashes(self, subjects: Ints, classes: Ints, scores: Floats) -> Bools:
        """Never seen with a stored class, or with the best predicted one. This covers owl:disjointWith."""
        best = np.flatnonzero(rank_in_group(subjects, scores) == 0)
        favourite = np.zeros(self._graph.entity_count, dtype=np.int64)
        favourite[subjects[best]] = classes[best]
        rows, others = self._filled.follow(subjects, 2 * self._type)
        untyped = np.flatnonzero(self._filled.degrees(subjects, 2 * self._type) == 0)
        rows, others = np.append(rows, untyped), np.append(others, favourite[subjects[untyped]])
        apart = (find(self._class_pairs, classes[rows] * self._graph.entity_count + others) < 0) & (
            classes[rows] != others
        )
        return np.bincount(rows[apart], minlength=len(subjects)) > 0

    def _past_max_count(self, predicate: int, subjects: Ints, scores: Floats) -> Iterator[Bools]:
        graph, adjacency = self._graph, self._adjacency
        path, owner = (graph.link_predicate_ids.get(f"<{_SHACL}{name}>") for name in ("path", "property"))
        if path is None or graph.predicates[predicate] not in graph.term_ids:
            return
        for shape in adjacency.follow(np.array([graph.term_ids[graph.predicates[predicate]]]), 2 * path + 1)[
            1
        ].tolist():
            shapes = (
                [shape] if owner is None else [shape, *adjacency.follow(np.array([shape]), 2 * owner + 1)[1].tolist()]
            )
            targets = shapes + [kind for each in shapes for kind in self._objects(each, f"<{_SHACL}targetClass>")]
            is_target = np.asarray(self._classes[:, targets].sum(axis=1) > 0)
            for term in self._objects(shape, f"<{_SHACL}maxCount>"):
                most = int(text) if (text := lexical_form(graph.terms[term])).isdecimal() else -1
                if (adjacency.degrees(np.flatnonzero(is_target), 2 * predicate) <= most).all():
                    taken = self._filled.degrees(subjects, 2 * predicate) + rank_in_group(subjects, scores)
                    yield is_target[subjects] & (taken >= most)

    def _reaches(self, predicate: int, starts: Ints, goals: Ints) -> Bools:
        """Whether stored links lead from each start to its goal, so that the link is a shortcut or closes a cycle."""
        stride = self._graph.entity_count
        origins = nodes = distinct(starts)
        reached = origins[:0]
        for _ in range(_DEEPEST_HIERARCHY):
            rows, nodes = self._filled.follow(nodes, 2 * predicate)
            pairs = distinct(origins[rows] * stride + nodes)
            pairs = pairs[find(reached, pairs) < 0]
            if not len(pairs):
                break
            reached = np.sort(np.append(reached, pairs))
            origins, nodes = np.divmod(pairs, stride)
        return find(reached, starts * stride + goals) >= 0
