"""The one small interface through which the engine reaches a store."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from qase_sparql.deadline import Deadline

TSV = "text/tab-separated-values"

# VALUES cannot hold a blank node. It holds an IRI with this prefix, which this function turns back.
BLANK_NODE_FUNCTION = "urn:qase:blank:"
SCORE_FUNCTION = "urn:qase:score"


@dataclass(frozen=True)
class Dataset:
    """The protocol's `default-graph-uri` and `named-graph-uri`."""

    default_graphs: tuple[str, ...] = ()
    named_graphs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Call:
    """How a query is to be run."""

    deadline: Deadline = field(default_factory=Deadline)
    dataset: Dataset | None = None
    score: Callable[[str, str, str], str] | None = None  # answers SCORE_FUNCTION, with a decimal


class Store(Protocol):
    @property
    def prefixes(self) -> dict[str, str]:
        """The prefixes that the sources declare."""

    def query(self, text: str, media_type: str, call: Call) -> bytes:
        """The serialised result. `text` must be written by our own grammar, and be free of SERVICE.

        Raises SyntaxError if the store does not accept the query.
        """


def select_lines(store: Store, text: str, call: Call) -> list[str]:
    """The rows of a SELECT, each a line of tab-separated terms in SPARQL's syntax."""
    return store.query(text, TSV, call).decode().split("\n")[1:-1]
