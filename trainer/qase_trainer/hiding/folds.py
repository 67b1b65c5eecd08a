"""Holding links out as they go missing: singly, together with their twins, as whole slots, or until a later release.

A link's *twins* are the other links between the same two entities, such as its inverse.
"""

from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Bools, Ints
from qase_sparql.graph.adjacency import Adjacency
from qase_sparql.graph.deprecation import deprecated_terms
from qase_sparql.graph.graph import Graph, by_predicate
from qase_sparql.graph.text_nodes import leads_to_text
from qase_sparql.reasoning.derived_links import are_derived, with_derived_links

SINGLE_SHARE = 0.09  # more would leave a fold too unlike the whole graph
TWIN_SHARE = 0.06  # of the pairs of entities that have several links
_SLOT_SHARE = 0.03
_LARGEST_HIDDEN_SLOT = 30  # nobody forgets more values than this at once
_ENOUGH_HELD_OUT = 3000  # a small graph gets more folds, until they hide this many links
_MOST_FOLDS = 6
_LINKS_FOR_ONE_FOLD = 60_000


@dataclass(frozen=True)
class Fold:
    """One division of a graph's links into kept and hidden ones."""

    kept: Ints
    hidden: tuple[Ints, Ints, Ints, Ints]  # in the order of `HIDING_KINDS`
    slot_share: float = 0

    @property
    def held_out(self) -> Ints:
        """Those that are hidden singly."""
        return self.hidden[0]

    def completed(self, graph: Graph) -> Fold:
        """With the links that follow from the kept ones.

        A hidden link that the other predicates entail is not looked for: if really missing, it would need no guess.
        """
        hidden = np.concatenate(self.hidden)
        is_gap, kinds = np.ones(len(hidden), bool), np.repeat(range(len(self.hidden)), list(map(len, self.hidden)))
        for predicate in (graph.link_predicate_ids[iri] for iri in graph.views.entailed):
            others = graph.with_links(by_predicate(self.kept, hidden[hidden[:, 1] != predicate]))
            is_gap &= ~are_derived(others, predicate, hidden)
        singly, with_slot, with_twins, later = (hidden[is_gap & (kinds == kind)] for kind in range(len(self.hidden)))
        kept = with_derived_links(graph.with_links(self.kept)).links
        return Fold(kept, (singly, with_slot, with_twins, later), self.slot_share)


def is_only_evidence(graph: Graph) -> Bools:
    """For each predicate with links. One with no stated link stands for a path, or only spells restrictions out."""
    is_unused: Bools = np.bincount(graph.stated.links[:, 1], minlength=graph.link_predicate_count) == 0
    return leads_to_text(graph) | is_unused


def can_be_predicted(graph: Graph, links: Ints) -> Bools:
    is_deprecated = deprecated_terms(graph)[links[:, [0, 2]]].any(axis=1)
    return np.asarray(graph.between_named(links) & ~is_deprecated & ~is_only_evidence(graph)[links[:, 1]])


def pair_keys(graph: Graph, links: Ints) -> Ints:
    """One number for a link and its twins."""
    return np.asarray(links[:, [0, 2]].min(axis=1) * graph.entity_count + links[:, [0, 2]].max(axis=1))


def has_twin(graph: Graph, links: Ints) -> Bools:
    """For some of the graph's own links."""
    pairs, sizes = np.unique(pair_keys(graph, graph.links), return_counts=True)
    return np.isin(pair_keys(graph, links), pairs[sizes > 1])


def random_folds(graph: Graph, count: int | None, random: np.random.Generator) -> list[Fold]:
    """Entities may lose all their links: insisting otherwise would bias the calibration."""
    graph = graph.stated
    links, eligible = graph.links, can_be_predicted(graph, graph.links)
    if count is None:
        wanted = np.clip(_ENOUGH_HELD_OUT // max(eligible.sum() * SINGLE_SHARE, 1), 2, _MOST_FOLDS)
        count = 1 if eligible.sum() > _LINKS_FOR_ONE_FOLD else int(wanted)

    def lots(groups: Ints, share: float) -> tuple[Ints, Ints]:
        """For each link, the fold that hides its group, and the size of that group."""
        _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        return (random.permutation(len(sizes)) // max(len(sizes) * share, 1)).astype(np.int64)[numbers], sizes[numbers]

    link_lots, _ = lots(np.arange(len(links)), SINGLE_SHARE)
    slot_lots, slot_sizes = lots(links[:, 1] * graph.entity_count + links[:, 0], _SLOT_SHARE)
    pair_lots, pair_sizes = lots(pair_keys(graph, links), TWIN_SHARE)
    folds = []
    for number in range(min(count, int(1 / SINGLE_SHARE))):
        with_twins = eligible & (pair_lots == number) & (pair_sizes > 1)
        with_slot = eligible & (slot_lots == number) & (slot_sizes <= _LARGEST_HIDDEN_SLOT) & ~with_twins
        singly = eligible & (link_lots == number) & ~with_slot & ~with_twins
        hidden = links[singly], links[with_slot], links[with_twins], links[:0]
        folds.append(Fold(links[~singly & ~with_slot & ~with_twins], hidden, _SLOT_SHARE).completed(graph))
    return folds


def given_fold(graph: Graph, held_out: Ints) -> Fold:
    graph = graph.stated
    index = Adjacency(held_out, graph.entity_count, graph.link_predicate_count)
    subjects, predicates, objects = graph.links.T
    kept, nothing = graph.links[~index.contains(subjects, 2 * predicates, objects)], held_out[:0]
    return Fold(kept, (held_out, nothing, nothing, nothing)).completed(graph)
