"""The pairs of which the graph already says whether they are one thing."""

import numpy as np

from qase_sparql.arrays import Bools, Ints
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.w3c import owl, skos
from qase_sparql.reasoning.pairs import Pairs
from qase_sparql.reasoning.same_as import SameAs

_SAME = (*map(owl, ("sameAs", "equivalentClass", "equivalentProperty")), skos("exactMatch"))
_DIFFERENT = tuple(map(owl, ("differentFrom", "disjointWith", "propertyDisjointWith")))


def are_settled(graph: Graph, pairs: Ints) -> Bools:
    """Being the same passes along a chain of such links, and so does being different from one on the chain."""
    count, same, different = graph.entity_count, _ends(graph, _SAME), _ends(graph, _DIFFERENT)
    if not len(pairs):
        return np.zeros(0, bool)
    groups = SameAs(Pairs.of(same[:, 0], same[:, 1]), count).representatives(np.arange(count))
    asked, declared = (np.sort(groups[each], axis=1) @ [count, 1] for each in (pairs, different))
    return np.asarray((groups[pairs[:, 0]] == groups[pairs[:, 1]]) | np.isin(asked, declared))


def _ends(graph: Graph, predicates: tuple[str, ...]) -> Ints:
    return np.concatenate([graph.links_of(graph.link_predicate_ids.get(iri, -1)) for iri in predicates])[:, [0, 2]]
