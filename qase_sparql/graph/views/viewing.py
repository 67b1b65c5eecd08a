"""A graph as some views show it, in numbers of its own."""

from dataclasses import replace

import numpy as np

from qase_sparql.arrays import Ints, distinct
from qase_sparql.graph.graph import Graph, Views, by_predicate
from qase_sparql.graph.views.categories import category_predicates, look_like_categories
from qase_sparql.graph.views.restrictions import Restrictions


def link_views(graph: Graph) -> Views:
    """The views that decide what is a link of this graph, and so what a query may be answered with."""
    graph = graph.unviewed or graph
    predicates, triples = _with_restrictions(graph, restrictions := Restrictions(graph))
    return Views(bool(restrictions.pairs), tuple(category_predicates(graph, triples, predicates)))


def viewed(graph: Graph, views: Views) -> Graph:
    """From the graph as it was read, whatever views it has now. The fingerprint stays."""
    if graph.views == views:
        return graph
    graph = graph.unviewed or graph
    if not (views.restrictions or views.categories or views.qualified):
        return graph if graph.views == views else replace(graph, views=views, unviewed=graph)
    restrictions = Restrictions(graph) if views.restrictions else None
    predicates, triples = _with_restrictions(graph, restrictions)
    used, objects = triples[:, 1], triples[:, 2]
    may_be_category = np.isin(predicates, views.categories)[used] & (objects >= graph.entity_count)
    literals = distinct(objects[may_be_category])
    categories = literals[look_like_categories(graph, literals)]
    is_link = (objects < graph.entity_count) | (may_be_category & np.isin(objects, categories))
    is_part = restrictions.are_parts(triples) & is_link if restrictions else np.zeros(len(triples), bool)

    ranks = np.digitize(np.arange(len(graph.terms)), [graph.named_count, graph.entity_count]) * 2
    ranks[categories] = 1
    term_order = np.argsort(ranks, kind="stable")
    with_links = sorted({predicates[number] for number in distinct(used[is_link]).tolist()}.union(views.qualified))
    names = with_links + sorted(set(predicates).difference(with_links))
    numbers, term_numbers = {iri: number for number, iri in enumerate(names)}, np.argsort(term_order)
    predicate_numbers = np.array([numbers[iri] for iri in predicates], np.int64)
    triples = np.column_stack([term_numbers[triples[:, 0]], predicate_numbers[used], term_numbers[objects]])
    return Graph(
        terms=[graph.terms[number] for number in term_order.tolist()],
        named_count=graph.named_count + len(categories),
        entity_count=graph.entity_count + len(categories),
        predicates=names,
        link_predicate_count=len(with_links),
        links=by_predicate(triples[is_link & ~is_part]),
        values=by_predicate(triples[~is_link]),
        fingerprint=graph.fingerprint,
        views=views,
        category_count=len(categories),
        unviewed=graph,
        replaced_links=triples[is_part] if is_part.any() else None,
    )


def _with_restrictions(graph: Graph, restrictions: Restrictions | None) -> tuple[list[str], Ints]:
    """All predicates and all triples, and after them those that stand for restrictions."""
    pairs = restrictions.pairs if restrictions else {}
    more = [np.insert(own, 1, number, axis=1) for number, own in enumerate(pairs.values(), len(graph.predicates))]
    return [*graph.predicates, *pairs], np.concatenate([graph.links, graph.values, *more])
