"""The difference between two states of a graph. This is the only place that relates the numbers of two states."""

import numpy as np

from qase_sparql.arrays import Bools, Ints, distinct, row_keys
from qase_sparql.graph.graph import Graph


class Delta:
    """Each array maps an old number to the new one. What is gone, and -1 itself, become -1."""

    def __init__(self, old: Graph, new: Graph) -> None:
        self.old, self.new = old, new
        ids = new.term_ids
        self.terms = np.array([*(ids.get(term, -1) for term in old.terms), -1])
        self.predicates = np.array([*(new.predicate_ids.get(iri, -1) for iri in old.predicates), -1])
        self.link_predicates = np.where(self.predicates < new.link_predicate_count, self.predicates, -1)
        self.relations = relations_of(self.predicates[:-1])

    def links(self, old: Ints) -> Ints:
        entities = np.where(self.terms < self.new.entity_count, self.terms, -1)  # a literal may cease to be a category
        return np.column_stack([entities[old[:, 0]], self.link_predicates[old[:, 1]], entities[old[:, 2]]])

    def _triples(self) -> tuple[Ints, Bools]:
        """The old ones and then the new ones, in the new numbers, and whether each came or went."""
        old, new = (np.concatenate([graph.links, graph.values]) for graph in (self.old, self.new))
        renumbered = np.column_stack([self.terms[old[:, 0]], self.predicates[old[:, 1]], self.terms[old[:, 2]]])
        both = np.concatenate([renumbered, new])
        _, groups, counts = np.unique(row_keys(both.T, len(both)), return_inverse=True, return_counts=True)
        return both, (counts[groups] == 1) | (both.min(axis=1, initial=0) < 0)

    @property
    def keeps_text(self) -> bool:
        """Whether every entity has the same number and the same literals as before."""
        old, new = self.old, self.new
        return old.terms == new.terms and old.predicates == new.predicates and np.array_equal(old.values, new.values)

    def added(self) -> Ints:
        """The triples that came, less those with a blank node, which may only have a new label."""
        both, is_changed = self._triples()
        is_changed[: len(self.old.links) + len(self.old.values)] = False
        return both[is_changed & ~self._have_blank_node(both)]

    def _have_blank_node(self, triples: Ints) -> Bools:
        ends = triples[:, [0, 2]]
        return np.asarray(((ends >= self.new.named_count) & (ends < self.new.entity_count)).any(axis=1))

    def changed_iris(self) -> Ints:
        """Those at the ends of the triples that came or went."""
        both, is_changed = self._triples()
        ends = distinct(both[is_changed][:, [0, 2]].ravel())
        return ends[(ends >= 0) & (ends < self.new.named_count)]


def relations_of(predicates: Ints) -> Ints:
    """From a map of predicates, the map of their relations in both directions. It takes -1 to -1."""
    return np.append(np.where(predicates[:, None] >= 0, 2 * predicates[:, None] + np.arange(2), -1), -1)
