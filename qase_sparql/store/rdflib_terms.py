"""Terms between rdflib and pyoxigraph."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import pyoxigraph as ox
import rdflib
from rdflib.graph import DATASET_DEFAULT_GRAPH_ID

from qase_sparql.errors import SourceError
from qase_sparql.store.repair import Repairs, valid_iri
from qase_sparql.store.terms import is_iri

_XSD_STRING = ox.NamedNode(rdflib.XSD.string)


def read_graph(graph: object, repairs: Repairs) -> tuple[dict[str, str], Iterator[ox.Quad]]:
    """The prefixes and quads of an rdflib Graph, ConjunctiveGraph or Dataset."""
    if not isinstance(graph, rdflib.Graph):
        raise SourceError(f"A source is a path, an rdflib.Graph or a pyoxigraph.Store, not a {type(graph).__name__}.")
    return {prefix: str(iri) for prefix, iri in graph.namespaces()}, _quads(graph, repairs)


def _quads(graph: rdflib.Graph, repairs: Repairs) -> Iterator[ox.Quad]:
    for terms in _statements(graph):
        try:
            yield ox.Quad(*[from_rdflib(term, repairs.iri) for term in terms])
        except (ValueError, TypeError) as error:  # rdflib also takes a literal as a subject
            repairs.left_out.append(f"{' '.join(map(str, terms))}, where {error}")


def _statements(graph: rdflib.Graph) -> Iterator[tuple[object, ...]]:
    """Triples, each followed by its graph's name unless that is the default graph."""
    if not isinstance(graph, rdflib.ConjunctiveGraph):
        yield from graph.triples((None, None, None))
        return
    default = DATASET_DEFAULT_GRAPH_ID if isinstance(graph, rdflib.Dataset) else graph.default_context.identifier
    for *triple, context in graph.quads():
        name = getattr(context, "identifier", context)
        yield (*triple,) if name in (None, default) else (*triple, name)


def from_rdflib(term: object, iri: Callable[[str], ox.NamedNode] = valid_iri) -> Any:
    if isinstance(term, rdflib.URIRef):
        return iri(str(term))
    if isinstance(term, rdflib.BNode):
        return ox.BlankNode(term)
    if not isinstance(term, rdflib.Literal):
        raise ValueError(f"{term!r} is not an RDF term")
    if term.language:
        return ox.Literal(str(term), language=term.language)
    return ox.Literal(str(term), datatype=iri(str(term.datatype)) if term.datatype else None)


def to_rdflib(term: object) -> rdflib.term.Identifier:
    if isinstance(term, ox.NamedNode):
        return rdflib.URIRef(term.value)
    if isinstance(term, ox.BlankNode):
        return rdflib.BNode(term.value)
    if not isinstance(term, ox.Literal):
        return rdflib.Literal(f"<<( {term} )>>")  # rdflib has no triple terms
    if term.language or term.datatype == _XSD_STRING:
        return rdflib.Literal(term.value, lang=term.language)
    return rdflib.Literal(term.value, datatype=rdflib.URIRef(term.datatype.value))


def read_rows(table: bytes) -> tuple[list[rdflib.Variable], list[Any]]:
    """The variables and bindings of tab-separated results."""
    header, *lines = table.decode().split("\n")[:-1]
    names = [rdflib.Variable(name) for name in header.split()]
    rows = (zip(names, line.split("\t"), strict=False) for line in lines)
    return names, [{name: _read_term(cell) for name, cell in row if cell} for row in rows]


@lru_cache(maxsize=50_000)
def _read_term(cell: str) -> rdflib.term.Identifier:
    """Cached, because making an rdflib literal takes longer than finding it did."""
    if is_iri(cell):
        return rdflib.URIRef(cell[1:-1])
    rows: Any = ox.parse_query_results(f"?x\n{cell}\n", ox.QueryResultsFormat.TSV)
    return to_rdflib(next(rows)[0])
