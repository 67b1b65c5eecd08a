"""Reading a store's default graph into arrays, numbered the same whatever file the triples came from."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np

from qase_sparql.arrays import Ints, row_keys, scramble
from qase_sparql.graph.adjacency import both_ways
from qase_sparql.graph.graph import Graph
from qase_sparql.store.base import Store
from qase_sparql.store.terms import is_iri


def read_graph(store: Store) -> Graph:
    nodes, verbs, triples = _first_numbers(store.triples())
    iris = sorted(filter(is_iri, nodes))
    blanks = [node for node in nodes if node.startswith("_:")]
    literals = sorted(nodes.keys() - iris - set(blanks))
    entity_count = len(iris) + len(blanks)
    terms, names = iris + blanks + literals, sorted(verbs)
    triples[:, [0, 2]] = np.argsort(_numbered(terms, nodes))[triples[:, [0, 2]]]
    triples[:, 1] = np.argsort(_numbered(names, verbs))[triples[:, 1]]

    colours = _colours(triples, len(terms), slice(len(iris), entity_count))
    digest = hashlib.sha256("\n".join(iris + literals + names).encode())
    digest.update(np.sort(_triple_hashes(colours, triples)).tobytes())

    term_order = np.arange(len(terms))
    term_order[len(iris) : entity_count] = len(iris) + np.argsort(colours[len(iris) : entity_count])
    has_link = np.bincount(triples[triples[:, 2] < entity_count, 1], minlength=len(names)) > 0
    predicate_order = np.argsort(~has_link, kind="stable")
    triples[:, [0, 2]] = np.argsort(term_order)[triples[:, [0, 2]]]
    triples[:, 1] = np.argsort(predicate_order)[triples[:, 1]]
    triples = triples[np.argsort(row_keys(triples.T[[1, 0, 2]], len(triples)))]
    is_link = triples[:, 2] < entity_count
    return Graph(
        terms=[terms[number] for number in term_order.tolist()],
        named_count=len(iris),
        entity_count=entity_count,
        predicates=[names[number] for number in predicate_order],
        link_predicate_count=int(has_link.sum()),
        links=triples[is_link],
        values=triples[~is_link],
        fingerprint=digest.hexdigest(),
    )


def _first_numbers(pieces: Iterable[str]) -> tuple[dict[str, int], dict[str, int], Ints]:
    """Nodes and predicates, numbered as they come. In pieces, because a string for each cell would fill the memory."""
    nodes, verbs = defaultdict[str, int](count().__next__), defaultdict[str, int](count().__next__)
    parts = [np.empty((0, 3), np.int64)]
    for piece in pieces:
        cells = piece.replace("\n", "\t").split("\t")[:-1]
        columns = [_numbered(cells[place::3], numbers) for place, numbers in enumerate((nodes, verbs, nodes))]
        parts.append(np.column_stack(columns))
    return nodes, verbs, np.concatenate(parts)


def _numbered(cells: list[str], numbers: dict[str, int]) -> Ints:
    return np.fromiter(map(numbers.__getitem__, cells), np.int64, len(cells))


def _triple_hashes(colours: Ints, triples: Ints) -> Ints:
    return scramble(scramble(scramble(colours[triples[:, 0]]) + triples[:, 1]) + colours[triples[:, 2]])


def _colours(triples: Ints, term_count: int, blanks: slice) -> Ints:
    """A number for each term. A blank node's comes from its surroundings: its label is new on every load."""
    colours = np.arange(term_count)
    colours[blanks] = -1
    edges = both_ways(triples[(colours[triples[:, 0]] == -1) | (colours[triples[:, 2]] == -1)])
    edges = edges[colours[edges[:, 0]] == -1]
    for _ in range(4):
        sums = np.zeros(term_count, dtype=np.int64)
        np.add.at(sums, edges[:, 0], _triple_hashes(colours, edges))
        colours[blanks] = sums[blanks]
    return colours
