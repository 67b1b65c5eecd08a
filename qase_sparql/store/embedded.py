"""pyoxigraph in this process."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pyoxigraph as ox

from qase_sparql.errors import QueryError, StoreError
from qase_sparql.store.base import BLANK_NODE_FUNCTION, SCORE_FUNCTION, Call, Dataset

_DECIMAL = ox.NamedNode("http://www.w3.org/2001/XMLSchema#decimal")


@dataclass(frozen=True)
class EmbeddedStore:
    quads: ox.Store
    prefixes: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def query(self, text: str, media_type: str, call: Call) -> bytes:
        call.deadline.check()
        options = _dataset_options(call.dataset) if call.dataset else {}
        functions: dict[ox.NamedNode, Callable[..., object]] = {}
        if BLANK_NODE_FUNCTION in text:
            functions[ox.NamedNode(BLANK_NODE_FUNCTION)] = _restore_blank_node
        if score := call.score:
            functions[ox.NamedNode(SCORE_FUNCTION)] = lambda *triple: ox.Literal(
                score(*map(str, triple)), datatype=_DECIMAL
            )
        options["custom_functions"] = functions
        try:
            result = self.quads.query(text, **options)
            if isinstance(result, ox.QueryTriples):
                return result.serialize(format=ox.RdfFormat.from_media_type(media_type)) or b""
            return result.serialize(format=ox.QueryResultsFormat.from_media_type(media_type)) or b""
        except RuntimeError as error:
            raise QueryError(f"The query cannot be evaluated: {error}") from None
        except OSError as error:
            raise StoreError(f"The store failed: {error}") from None


def _dataset_options(dataset: Dataset) -> dict[str, Any]:
    try:
        return {
            "default_graph": [ox.NamedNode(iri) for iri in dataset.default_graphs],
            "named_graphs": [ox.NamedNode(iri) for iri in dataset.named_graphs],
        }
    except ValueError as error:
        raise QueryError(f"A graph's name is not a valid IRI: {error}") from None


def _restore_blank_node(term: object) -> object:
    if isinstance(term, ox.NamedNode) and term.value.startswith(BLANK_NODE_FUNCTION):
        return ox.BlankNode(term.value.removeprefix(BLANK_NODE_FUNCTION))
    return term
