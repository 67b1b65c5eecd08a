"""Kinds of entity, and newcomers: entities that have a text or a class, but not yet the links of their kind.

A link *places* its ends unless it is bookkeeping: a class, a category, a label on a node of its own, or a predicate
that nearly always has the same few values, such as skos:inScheme.
"""

import re
from collections import Counter
from functools import cached_property

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, rank_in_group, row_keys
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.text_nodes import leads_to_text
from qase_sparql.graph.views.categories import has_categories
from qase_sparql.store.terms import RDF_TYPE

_FEWEST_MEMBERS = 5  # fewer show no habit
_FEW_VALUES, _NEARLY_ALWAYS, _FEWEST_LINKS = 3, 0.8, 30  # what makes a predicate bookkeeping
_UNPLACED_IS_USUAL, _UNPLACED_IS_RARE = 0.3, 0.7  # shares of a kind that are placed
_STUB_IS_NEW = 0.3  # low enough that no link of a stub reaches the default score
_HOST = re.compile(r"<[^:]*:(//)?[^/:#>]*")
# Up to the local name, and with its prefix where a code follows, as in GO_0008150.
_NAMESPACE = re.compile(r"(.*[/#:])(?:([A-Za-z-]+?[_-]+)[0-9a-f-]*\d[0-9a-f-]*|[^/#:]+)[/#]?>")


def namespaces(graph: Graph) -> tuple[Ints, Ints]:
    """For each entity, a number for its namespace, and one for its host. Blank nodes have -1."""
    return graph.from_terms(_namespaces)


def _namespaces(graph: Graph) -> tuple[Ints, Ints]:
    iris = graph.terms[: graph.named_count - graph.category_count] + ["a category"] * graph.category_count
    found = [match.groups("") if (match := _NAMESPACE.fullmatch(iri)) else (iri, "") for iri in iris]
    counts = Counter(found)
    spaces = ["".join(each) if counts[each] >= _FEWEST_MEMBERS else each[0] for each in found]
    hosts = [match[0] if (match := _HOST.match(iri)) else "" for iri in iris]
    blanks = np.full(graph.entity_count - graph.named_count, -1)
    spaces_numbered, hosts_numbered = (
        np.unique(np.array(each, object), return_inverse=True)[1] for each in (spaces, hosts)
    )
    return np.append(spaces_numbered, blanks), np.append(hosts_numbered, blanks)


def bookkeeping_predicates(graph: Graph) -> Bools:
    is_bookkeeping = leads_to_text(graph) | has_categories(graph)
    for number in range(graph.link_predicate_count):
        counts = np.sort(np.unique(graph.links_of(number)[:, 2], return_counts=True)[1])
        has_few_values = counts.sum() >= _FEWEST_LINKS and counts[-_FEW_VALUES:].sum() >= _NEARLY_ALWAYS * counts.sum()
        is_bookkeeping[number] |= has_few_values or graph.predicates[number] == RDF_TYPE
    return is_bookkeeping


class Kinds:
    """An entity's kind is the narrowest group with enough placed members: by class and namespace, or else by less."""

    def __init__(self, graph: Graph, spaces: tuple[Ints, Ints], is_deprecated: Bools) -> None:
        self._graph, self.namespaces = graph, spaces[0]
        self.is_bookkeeping = bookkeeping_predicates(graph)
        subjects, predicates, objects = graph.links.T
        is_placing = ~self.is_bookkeeping[predicates]
        # The value of a bookkeeping link, such as a class, is placed by it.
        self.placing_links = np.bincount(np.append(subjects[is_placing], objects), minlength=graph.entity_count)
        self._is_live = ~is_deprecated & (self.namespaces >= 0)
        self.is_placed = self._is_live & (self.placing_links > 0)
        classes, anything = self._main_classes(), np.zeros(graph.entity_count, np.int64)
        self._groupings = [
            np.unique(row_keys(columns, graph.entity_count), return_inverse=True)[1]
            for columns in ((classes, spaces[0]), (classes, spaces[1]), (anything, spaces[0]), (classes, anything))
        ]
        fits = np.array([self._sums(groups, self.is_placed) >= _FEWEST_MEMBERS for groups in self._groupings])
        fits[:2] &= (classes >= 0) | ~fits[2]  # an entity with no class may be any of its namespace
        fits[2] &= classes < 0
        self._levels = np.where(fits.any(axis=0), fits.argmax(axis=0), -1)
        self.of_entity = self._groupings[0]  # by class and namespace, however few share them

    def _main_classes(self) -> Ints:
        """Each entity's rarest class that is not too rare, or -1."""
        graph = self._graph
        members, _, classes = graph.links_of(graph.link_predicate_ids.get(RDF_TYPE, -1)).T
        sizes = np.bincount(classes)[classes]
        is_main = rank_in_group(members, np.where(sizes >= _FEWEST_MEMBERS, 1 / sizes, -1 / sizes)) == 0
        main = np.full(graph.entity_count, -1)
        main[members[is_main]] = classes[is_main]
        return main

    @staticmethod
    def _sums(groups: Ints, values: Floats | Bools) -> Floats:
        return np.bincount(groups, values)[groups].astype(np.float64, copy=False)

    def _over_kind(self, values: Floats | Bools) -> Floats:
        """For each entity, the sum over its kind; 0 if it has none."""
        sums = [self._sums(groups, values) for groups in self._groupings]
        return np.asarray(np.choose(self._levels + 1, [np.zeros(len(values)), *sums]))

    @cached_property
    def _sizes(self) -> Floats:
        return np.maximum(self._over_kind(self.is_placed), 1)

    @cached_property
    def placed_share(self) -> Floats:
        """For each entity, of its kind."""
        return self._sizes / np.maximum(self._over_kind(self._is_live), 1)

    def mean(self, values: Floats | Bools) -> Floats:
        """For each entity, over the placed members of its kind."""
        return self._over_kind(values * self.is_placed) / self._sizes

    def newness(self, random_loss: float) -> Floats:
        """For each entity, the chance that it is still to be placed.

        It is not if its kind often has no links, or if it may have lost its few links at this rate of random loss.
        """
        is_unplaced = self._is_live & ~self.is_placed
        unplaced = np.maximum(self._over_kind(is_unplaced), 1)
        is_odd = np.clip((self.placed_share - _UNPLACED_IS_USUAL) / (_UNPLACED_IS_RARE - _UNPLACED_IS_USUAL), 0, 1)
        by_loss = self._sizes * self.mean(random_loss ** self.placing_links.astype(float)) / (1 - random_loss)
        # One from another host is more likely a stub, which stands for a term of someone else's.
        is_own = np.choose(self._levels + 1, [0, 1, 1, 1, _STUB_IS_NEW])
        return np.asarray(is_unplaced * is_own * is_odd * np.clip(1 - by_loss / unplaced, 0, 1))
