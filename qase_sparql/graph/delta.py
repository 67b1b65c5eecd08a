"""The difference between two states of a graph. This is the only place that relates the numbers of two states."""

from functools import cached_property
from itertools import repeat

import numpy as np

from qase_sparql.arrays import Bools, Ints, distinct, row_keys
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.text_nodes import TO_TEXT_NODE
from qase_sparql.store.terms import is_text


class Delta:
    """Each array maps an old number to the new one. What is gone, and -1 itself, become -1."""

    def __init__(self, old: Graph, new: Graph) -> None:
        self.old, self.new = old, new
        ids = new.term_ids
        self._keeps_terms = old.terms is new.terms or old.terms == new.terms
        numbers = range(len(ids)) if self._keeps_terms else map(ids.get, old.terms, repeat(-1), strict=False)
        self.terms = np.append(np.fromiter(numbers, np.int64, len(old.terms)), -1)
        self.predicates = np.array([*(new.predicate_ids.get(iri, -1) for iri in old.predicates), -1])
        self.link_predicates = np.where(self.predicates < new.link_predicate_count, self.predicates, -1)
        self.relations = relations_of(self.predicates[:-1])

    def links(self, old: Ints) -> Ints:
        entities = np.where(self.terms < self.new.entity_count, self.terms, -1)  # a literal may cease to be a category
        return np.column_stack([entities[old[:, 0]], self.link_predicates[old[:, 1]], entities[old[:, 2]]])

    @cached_property
    def _triples(self) -> tuple[Ints, Bools]:
        """The old ones and then the new ones, in the new numbers, and whether each came or went."""
        old, new = (np.concatenate([graph.links, graph.values]) for graph in (self.old, self.new))
        subjects, predicates, objects = old.T
        renumbered = np.column_stack([self.terms[subjects], self.predicates[predicates], self.terms[objects]])
        both = np.concatenate([renumbered, new])
        # Both states are nearly in this order, so a stable sort has only to merge them.
        order = np.argsort(keys := row_keys(both.T[[1, 0, 2]], len(both)), kind="stable")
        pairs, is_changed = np.flatnonzero(np.diff(keys[order]) == 0), np.ones(len(both), bool)
        is_changed[order[pairs]] = is_changed[order[pairs + 1]] = False
        return both, is_changed | ((both[:, 0] | both[:, 1] | both[:, 2]) < 0)

    @property
    def keeps_numbers(self) -> bool:
        """Of every term and predicate."""
        old, new = ((each.entity_count, each.link_predicate_count, each.predicates) for each in (self.old, self.new))
        return self._keeps_terms and old == new

    @property
    def keeps_text(self) -> bool:
        """Whether every entity has the same number and the same texts as before."""
        old, new = self.old, self.new
        if old.terms[: old.entity_count] != new.terms[: new.entity_count]:
            return False
        rows, old_rows = np.flatnonzero(self._triples[1]), len(old.links) + len(old.values)
        for graph, own in ((old, rows[rows < old_rows]), (new, rows[rows >= old_rows] - old_rows)):
            for _, predicate, value in np.concatenate([graph.links, graph.values])[own].tolist():
                if is_text(graph.terms[value]) or graph.predicates[predicate] in TO_TEXT_NODE:
                    return False
        return True

    def added(self) -> Ints:
        """The triples that came, less those with a blank node, which may only have a new label."""
        both, is_changed = self._triples
        added = both[is_changed & (np.arange(len(both)) >= len(self.old.links) + len(self.old.values))]
        return np.asarray(added[~self._have_blank_node(added)])

    def _have_blank_node(self, triples: Ints) -> Bools:
        ends = triples[:, [0, 2]]
        return np.asarray(((ends >= self.new.named_count) & (ends < self.new.entity_count)).any(axis=1))

    @cached_property
    def changed_iris(self) -> Ints:
        """Those at the ends of the triples that came or went."""
        both, is_changed = self._triples
        ends = distinct(both[is_changed][:, [0, 2]].ravel())
        return ends[(ends >= 0) & (ends < self.new.named_count)]


def relations_of(predicates: Ints) -> Ints:
    """From a map of predicates, the map of their relations in both directions. It takes -1 to -1."""
    return np.append(np.where(predicates[:, None] >= 0, 2 * predicates[:, None] + np.arange(2), -1), -1)
