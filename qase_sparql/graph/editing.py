"""A graph with a few triples more or less, without reading its store again."""

import uuid
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from qase_sparql.arrays import Bools, Ints, find, row_keys
from qase_sparql.graph.graph import Graph
from qase_sparql.store.terms import is_iri

EDITED = "edited-"  # starts the fingerprint of such a graph, which is unlike any other


def edited(graph: Graph, triples: Mapping[tuple[str, ...], bool]) -> Graph:
    """With each of these triples if it is mapped to True, and else without it.

    It is numbered as a fresh read would be, except that a new blank node comes after the others.
    """
    graph = graph.unviewed or graph
    ids = graph.term_ids
    new_terms = {term: number for number, term in enumerate(_unknown(triples, (0, 2), ids), len(ids))}
    predicates = graph.predicates + _unknown(triples, (1,), graph.predicate_ids)
    predicate_ids = {iri: number for number, iri in enumerate(predicates)}
    numbered = [(ids.get(s, new_terms.get(s)), predicate_ids[p], ids.get(o, new_terms.get(o))) for s, p, o in triples]
    asked, is_stored = np.array(numbered, np.int64).reshape(-1, 3), np.fromiter(triples.values(), bool)

    old = np.concatenate([graph.links, graph.values])
    near = np.flatnonzero(np.isin(old[:, 0], asked[:, 0]))
    keys = row_keys(np.concatenate([asked, old[near]]).T, len(asked) + len(near))
    order = np.argsort(keys[: len(asked)])
    matched = find(keys[order], keys[len(asked) :])
    if np.array_equal(np.sort(order[matched[matched >= 0]]), np.flatnonzero(is_stored)):
        return graph
    rows = np.concatenate([np.delete(old, near[matched >= 0], axis=0), asked[is_stored]])

    is_used = np.zeros(len(ids) + len(new_terms), bool)
    is_used[rows[:, 0]] = is_used[rows[:, 2]] = True
    terms, numbers, named_count, entity_count = _merged_terms(graph, list(new_terms), is_used)
    ends = rows[:, ::2]
    ends[:] = numbers[ends]
    is_link = rows[:, 2] < entity_count
    uses, links = (np.bincount(each, minlength=len(predicates)) for each in (rows[:, 1], rows[is_link, 1]))
    kept = sorted(np.flatnonzero(uses).tolist(), key=lambda number: (not links[number], predicates[number]))
    predicate_numbers = np.zeros(len(predicates), np.int64)
    predicate_numbers[kept] = np.arange(len(kept))
    rows[:, 1] = predicate_numbers[rows[:, 1]]
    result = Graph(
        terms=terms,
        named_count=named_count,
        entity_count=entity_count,
        predicates=[predicates[number] for number in kept],
        link_predicate_count=int(np.count_nonzero(links)),
        links=_in_order(rows[is_link]),
        values=_in_order(rows[~is_link]),
        fingerprint=EDITED + uuid.uuid4().hex,
    )
    result.share_terms_with(graph)
    return result


def _unknown(triples: Iterable[tuple[str, ...]], places: Sequence[int], known: Mapping[str, int]) -> list[str]:
    return sorted({triple[place] for triple in triples for place in places if triple[place] not in known})


def _merged_terms(graph: Graph, new: list[str], is_used: Bools) -> tuple[list[str], Ints, int, int]:
    """The used ones in order, the place there of each old and new one, and the counts of IRIs and entities."""
    count, bounds = len(graph.terms), (0, graph.named_count, graph.entity_count, len(graph.terms))
    if not new and is_used.all():
        return graph.terms, np.arange(count), graph.named_count, graph.entity_count
    sections = np.array([0 if is_iri(term) else 1 if term.startswith("_:") else 2 for term in new], np.int64)
    places = [
        bounds[2] if section == 1 else bisect_left(graph.terms, term, bounds[section], bounds[section + 1])
        for term, section in zip(new, sections.tolist(), strict=True)
    ]
    by_section = np.argsort(sections, kind="stable")
    order = np.insert(np.arange(count), np.array(places, np.int64)[by_section], count + by_section)
    order = order[is_used[order]]
    numbers = np.full(len(is_used), -1)
    numbers[order] = np.arange(len(order))
    of_each = np.append(np.repeat(np.arange(3), np.diff(bounds)), sections)
    named, blank, _ = np.bincount(of_each[is_used], minlength=3).tolist()
    return list(map((graph.terms + new).__getitem__, order.tolist())), numbers, named, named + blank


def _in_order(triples: Ints) -> Ints:
    """A stable sort takes one pass over rows that are nearly in order."""
    return triples[np.argsort(row_keys(triples.T[[1, 0, 2]], len(triples)), kind="stable")]
