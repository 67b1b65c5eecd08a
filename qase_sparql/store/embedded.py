"""pyoxigraph in this process."""

import contextlib
import errno
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, Any

import pyoxigraph as ox

from qase_sparql.errors import QueryError, StoreError, UpstreamError
from qase_sparql.store.base import BLANK_NODE_FUNCTION, SCORE_FUNCTION, TSV, Call, Chunks, Dataset, Store

_DECIMAL = ox.NamedNode("http://www.w3.org/2001/XMLSchema#decimal")


@dataclass(frozen=True)
class EmbeddedStore(Store):
    """Its queries cannot be interrupted, so a server runs it in worker processes."""

    quads: ox.Store
    prefixes: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def stream(self, text: str, media_type: str, call: Call) -> Chunks:
        yield self.write(text, media_type, call, None) or b""

    def write(self, text: str, media_type: str, call: Call, output: IO[bytes] | None) -> bytes | None:
        call.deadline.check()
        options = _dataset_options(call.dataset) if call.dataset else {}
        with _plain_errors(text):
            return serialise(
                self.quads.query(text, custom_functions=_functions(text, call), **options), media_type, output
            )

    def update(self, text: str, call: Call, functions: Mapping[str, Callable[..., Any]]) -> None:
        with _plain_errors(text):
            own = {ox.NamedNode(iri): function for iri, function in functions.items()}
            self.quads.update(text, custom_functions=_functions(text, call) | own)


def serialise(
    result: ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples, media_type: str, output: IO[bytes] | None = None
) -> bytes | None:
    if isinstance(result, ox.QueryTriples):
        return result.serialize(output, ox.RdfFormat.from_media_type(media_type))
    return result.serialize(output, ox.QueryResultsFormat.from_media_type(media_type))


def graph_named(name: str) -> ox.NamedNode | ox.BlankNode:
    return ox.BlankNode(name[2:]) if name.startswith("_:") else ox.NamedNode(name[1:-1])


def from_table(table: bytes, media_type: str) -> bytes:
    """Tab-separated results in another format."""
    if media_type == TSV:
        return table
    return serialise(ox.parse_query_results(table, ox.QueryResultsFormat.TSV), media_type) or b""


@contextlib.contextmanager
def _plain_errors(text: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise QueryError(f"The request cannot be carried out: {error}") from None
    except OSError as error:
        is_on_disk = error.errno in (errno.ENOSPC, errno.EDQUOT) or str(error).startswith("IO error")
        if not is_on_disk and ("SERVICE" in text.upper() or "LOAD" in text.upper()):
            raise UpstreamError(f"The request to another server failed: {error}") from None
        raise StoreError(f"The store failed: {error}") from None


def _functions(text: str, call: Call) -> dict[ox.NamedNode, Callable[..., Any]]:
    functions: dict[ox.NamedNode, Callable[..., Any]] = {}
    if BLANK_NODE_FUNCTION in text:
        functions[ox.NamedNode(BLANK_NODE_FUNCTION)] = _restore_blank_node
    if score := call.score:
        functions[ox.NamedNode(SCORE_FUNCTION)] = lambda *triple: ox.Literal(
            score(*map(str, triple)), datatype=_DECIMAL
        )
    return functions


def _dataset_options(dataset: Dataset) -> dict[str, Any]:
    return {
        "default_graph": [ox.NamedNode(iri) for iri in dataset.default_graphs],
        "named_graphs": [ox.NamedNode(iri) for iri in dataset.named_graphs],
    }


def _restore_blank_node(term: object) -> object:
    if isinstance(term, ox.NamedNode) and term.value.startswith(BLANK_NODE_FUNCTION):
        return ox.BlankNode(term.value.removeprefix(BLANK_NODE_FUNCTION))
    return term
