"""The store keeps a number, a truth value or a time by its value, and so gives it back in one spelling."""

from collections.abc import Collection, Iterator
from functools import lru_cache

import pyoxigraph as ox

from qase_sparql.wording import counted, some_of

_NODE = ox.NamedNode("urn:qase:literal")


def _store_of(literals: Collection[ox.Literal]) -> ox.Store:
    store = ox.Store()
    store.extend(ox.Quad(_NODE, _NODE, literal) for literal in literals)
    return store


@lru_cache(maxsize=10_000)
def stored_spelling(term: str) -> str:
    """A term in N-Triples syntax, as it stands in a row from the store."""
    store = ox.Store()
    store.load(f"{_NODE} {_NODE} {term} .", ox.RdfFormat.N_TRIPLES, lenient=True)
    rows = store.query("SELECT ?o { ?s ?p ?o }")
    assert isinstance(rows, ox.QuerySolutions)
    return (rows.serialize(format=ox.QueryResultsFormat.TSV) or b"").decode().split("\n")[1]


def spelling_notes(typed: set[ox.Literal]) -> Iterator[str]:
    """On those of a source's typed literals that the store spells otherwise."""
    if changed := typed - {quad.object for quad in _store_of(typed)}:
        examples = (f"{each} is now {next(iter(_store_of([each]))).object}" for each in sorted(changed, key=str)[:3])
        shown = some_of(example.replace("http://www.w3.org/2001/XMLSchema#", "xsd:") for example in examples)
        yield (
            f"{counted(len(changed), 'literal is', 'literals are')} kept in canonical form, with the same value, "
            f"and equal ones are merged: {shown.replace('^^<xsd:', '^^xsd:').replace('>', '')}."
        )
