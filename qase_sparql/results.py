"""What `Engine` gives back."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import islice
from typing import TYPE_CHECKING, Any

import rdflib
from rdflib.query import Result

from qase_sparql.engine.curation.link_list import LinkList, Suggestion
from qase_sparql.errors import QaseError
from qase_sparql.graph.labels import Labels

if TYPE_CHECKING:
    import pandas


class QueryResult(Result):
    """An rdflib result, with the notes that say why there were no predictions, or only some."""

    notes: tuple[str, ...] = ()

    def to_pandas(self) -> pandas.DataFrame:
        """Literals become Python's values, and other terms strings. A graph gives its triples, and ASK one cell."""
        if self.type == "ASK":
            return _frame([[self.askAnswer]], ["ask"])
        names = ["subject", "predicate", "object"] if self.vars is None else list(map(str, self.vars))
        rows: Any = (
            self.graph if self.vars is None else ([row.get(each) for each in self.vars] for row in self.bindings)
        )
        return _frame([list(map(_plain, row)) for row in rows], names)


class Suggestions(Iterator[Suggestion]):
    """The lines of a list. Each one's reason is worked out when it is reached."""

    def __init__(self, lists: Sequence[LinkList], limit: int | None, labels: Labels) -> None:
        self._lists, self._limit, self._labels = lists, limit, labels
        self._unread = self._all()
        self.notes = tuple(note for each in lists for note in each.notes)

    def _all(self) -> Iterator[Suggestion]:
        return islice((line for each in self._lists for line in each.first(self._limit)), self._limit)

    def __next__(self) -> Suggestion:
        return next(self._unread)

    def to_pandas(self) -> pandas.DataFrame:
        """All of the lines, whether read or not, with their terms' labels."""
        columns = [*(each.name for each in fields(Suggestion)), "subject_label", "predicate_label", "object_label"]
        return _frame([each.as_record(self._labels) for each in self._all()], columns)


def _plain(term: rdflib.term.Node | None) -> object:
    if isinstance(term, rdflib.Literal) and not isinstance(value := term.toPython(), rdflib.Literal):
        return float(value) if term.datatype == rdflib.XSD.decimal else value
    return term.n3() if isinstance(term, rdflib.BNode) else None if term is None else str(term)


def _frame(rows: list[Any], columns: list[str]) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError:
        raise QaseError("to_pandas() needs pandas. Install it with `pip install pandas`.") from None
    return pandas.DataFrame(rows, columns=columns)
