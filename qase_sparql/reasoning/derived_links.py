"""Links that follow from others, as evidence for a model: entailed ones, and those that a node only qualifies.

They are derived after links are hidden, so that a hidden link leaves no trace.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from msgspec import structs

from qase_sparql.arrays import Bools, Ints
from qase_sparql.graph.graph import Graph, Views, by_predicate
from qase_sparql.graph.views import link_views, viewed
from qase_sparql.graph.views.qualified import qualified_paths, qualified_predicates
from qase_sparql.graph.w3c import is_w3c_schema
from qase_sparql.reasoning.axioms import Role
from qase_sparql.reasoning.closure import Closure
from qase_sparql.reasoning.fixpoint import Fixpoint
from qase_sparql.reasoning.pairs import NO_PAIRS, Pairs, TooManyPairsError
from qase_sparql.store.terms import RDF_TYPE

# Where curators store this share of what follows, the few links that they lack show how much the graph has lost.
_USUALLY_STORED = 0.7
_MOST_A_STORED_LINK, _FEW = 10, 10_000  # more entailed links would drown a predicate's stored ones


def training_views(graph: Graph, left_out: Collection[str] = ()) -> Views:
    """All that a model of this graph can gain from."""
    graph = graph.unviewed or graph
    views = structs.replace(link_views(graph), qualified=tuple(qualified_predicates(graph.without(left_out))))
    graph = viewed(graph, views).without(left_out)
    closure, entailed = Fixpoint.of(graph).closure, []
    for iri in graph.link_predicate_ids:
        role = Role(iri)
        if len(stored := closure.stored(role)) and len(new := _entailed(closure, iri)):
            from_others = Pairs.union(pairs for lower, pairs, _ in closure.held(role) if lower != role)
            restated = len(stored) - len(stored.without(from_others))
            entailed += [iri] * (restated < _USUALLY_STORED * (restated + len(new)))
    return structs.replace(views, entailed=tuple(entailed))


def evidence_graph(graph: Graph, views: Views, left_out: Collection[str]) -> Graph:
    """The graph as a model sees it."""
    return with_derived_links(viewed(graph.stated, views).without(left_out))


def with_derived_links(graph: Graph) -> Graph:
    """Those that its views ask for."""
    views, ids = graph.views, graph.link_predicate_ids
    parts = [np.insert(qualified_paths(graph, iri)[:, [0, 2]], 1, ids[iri], axis=1) for iri in views.qualified]
    if views.entailed:
        closure = Fixpoint.of(graph).closure
        parts += [_entailed(closure, iri).as_links(ids[iri]) for iri in views.entailed if iri in ids]
    return replace(graph, links=by_predicate(graph.links, *parts), underived=graph) if any(map(len, parts)) else graph


def are_derived(graph: Graph, predicate: int, links: Ints) -> Bools:
    """For each link, whether it is among the entailed ones that this predicate would get as evidence."""
    entailed = _entailed(Fixpoint.of(graph).closure, graph.predicates[predicate])
    return np.asarray((links[:, 1] == predicate) & entailed.contains(links[:, 0], links[:, 2]))


def _entailed(closure: Closure, predicate: str) -> Pairs:
    """Without the shortcuts of a hierarchy, which say nothing that its paths do not."""
    role, stored = Role(predicate), closure.stored(Role(predicate))
    if is_w3c_schema(predicate) and predicate != RDF_TYPE:
        return NO_PAIRS
    routes = [route for route in closure.routes(role) if route.segments[0].repeat == "once"]
    starts, most = closure.starts(routes), _FEW + _MOST_A_STORED_LINK * len(stored)
    try:
        sources = closure.same_as.members_of(starts, most)
        pairs = closure.same_as.with_members(closure.along(sources, routes, most), most).without(stored)
    except TooManyPairsError:
        return NO_PAIRS
    if predicate == RDF_TYPE:  # a class that is never given outright is no more telling than those below it
        pairs = pairs.only(np.isin(pairs.targets, stored.targets))
    return pairs.only((pairs.sources != pairs.targets) & (pairs.targets < closure.graph.named_count))
