"""The one small interface through which the engine reaches a store."""

import contextlib
import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from qase_sparql.deadline import Deadline
from qase_sparql.errors import TooCostlyError

TSV = "text/tab-separated-values"
ALL_TRIPLES = "SELECT ?s ?p ?o { ?s ?p ?o }"
LARGEST_HELD_RESULT = 256 << 20
ANY_NUMBER = 1 << 62
_PIECE = 1 << 20

# VALUES cannot hold a blank node. It holds an IRI with this prefix, which this function turns back.
BLANK_NODE_FUNCTION = "urn:qase:blank:"
SCORE_FUNCTION = "urn:qase:score"

Chunks = Generator[bytes]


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


def union_of_blocks(variables: str, blocks: Iterable[str]) -> str:
    """Of VALUES blocks for another endpoint. Virtuoso drops an arm of a UNION that holds nothing but such a block."""
    return " UNION ".join(f"{{ SELECT {variables} {{ {block} }} }}" for block in blocks)


class Store(ABC):
    """Something that answers SPARQL."""

    prefixes: Mapping[str, str]  # those that the sources declare
    keeps_blank_nodes = True  # whether a blank node has the same label in every answer
    # Whether a short query's first chunk comes within two milliseconds, and is either the whole result or empty.
    starts_at_once = False
    most_values = ANY_NUMBER  # the rows that one VALUES block may have

    def new_notes(self) -> list[str]:
        """What the store has found worth saying since this was last asked."""
        return []

    @abstractmethod
    def stream(self, text: str, media_type: str, call: Call) -> Chunks:
        """The serialised result. `text` must be written by our own grammar, with no SERVICE but those allowed.

        Raises SyntaxError if the store does not accept the query.
        """

    def query(self, text: str, media_type: str, call: Call) -> bytes:
        # Closing the buffer frees it at once. An error's traceback would keep a list of chunks alive.
        with io.BytesIO() as held, contextlib.closing(self.stream(text, media_type, call)) as chunks:
            for chunk in chunks:
                if held.tell() > LARGEST_HELD_RESULT:
                    raise TooCostlyError(
                        f"The stored rows pass {LARGEST_HELD_RESULT >> 20} MB, which is too much to merge with "
                        "predictions. Add a LIMIT, or use mode=exact, which streams."
                    )
                held.write(chunk)
            return held.getvalue()

    def select(self, text: str, call: Call) -> list[str]:
        """The rows of a SELECT, each a line of tab-separated terms in SPARQL's syntax."""
        return self.query(text, TSV, call).decode().split("\n")[1:-1]

    def triples(self) -> Iterator[str]:
        """The default graph, in pieces of whole lines: three tab-separated terms for each triple."""
        table = io.BytesIO(b"".join(self.stream(ALL_TRIPLES, TSV, Call())))
        table.readline()
        while piece := table.read(_PIECE) + table.readline():
            yield piece.decode()
