"""Tables of subject, predicate and object, as embedding tools and spreadsheets keep a graph."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import islice
from urllib.parse import quote

import pyoxigraph as ox

from qase_sparql.errors import SourceError
from qase_sparql.store.repair import valid_iri
from qase_sparql.store.sources.files import SourceFile
from qase_sparql.store.sources.rdf import Parsed
from qase_sparql.store.sources.table_headers import Header, NotLinksError, is_link_header, read_header
from qase_sparql.store.terms import COMMON_PREFIXES, VOCABULARY_PREFIXES

NAME_BASE = "urn:qase:name:"
_KNOWN_PREFIXES = COMMON_PREFIXES | VOCABULARY_PREFIXES
_WRITTEN_AS_IRI = re.compile(r"<([a-z][a-z0-9+.-]*:.*)>|((?:https?://|urn:).*)", re.IGNORECASE)
_PREFIX = re.compile(r"([A-Za-z][\w-]*)?:(?!//)")
_SEPARATORS = "\t,;|"
_FIRST_ROWS = 20  # among which the separator and the header show
_FEWEST_TO_COMPARE = 4

_Row = tuple[int, list[str]]  # its line, and its cells


def parse_table(
    file: SourceFile, text: str, prefixes: Mapping[str, str], add: Callable[[Iterable[ox.Quad]], None]
) -> Parsed:
    """`prefixes` are those that the other sources declare."""
    parsed = Parsed()
    try:
        add(_Table(file, text, _KNOWN_PREFIXES | dict(prefixes), parsed).quads())
    except NotLinksError as error:
        return Parsed(notes=[f"it was left out, since {error}."])
    return parsed


class _Table:
    """One table being read. What it has to say goes into `parsed`."""

    def __init__(self, file: SourceFile, text: str, prefixes: Mapping[str, str], parsed: Parsed) -> None:
        self._file, self._prefixes, self._parsed = file, prefixes, parsed
        self._text = re.sub(r"\Asep=.\n", "\n", text.replace("\r", "\n"))  # Excel's hint
        self._separator = _separator(self._text, "," if file.extension == ".csv" else "\t")
        self._node = cache(self._new_node)

    def quads(self) -> Iterator[ox.Quad]:
        header, header_line = self._header()
        seen = [Counter[str]() for _ in range(3)]  # the names in each column
        for line, cells in self._rows():
            if line <= header_line or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if cells == header.cells or is_link_header(cells):  # as where tables were joined end to end
                header = read_header(cells, self._file.is_named) or header
                continue
            if not (names := header.names(cells)):
                separator = "tabs" if self._separator == "\t" else f"'{self._separator}'"
                raise self._error(line, f"expected a subject, a predicate and an object, separated by {separator}")
            for column, name in zip(seen, names, strict=True):
                column[name] += 1
            try:
                yield ox.Quad(self._node(names[0]), self._node(names[1]), self._node(names[2]))
            except ValueError as error:
                self._parsed.repairs.left_out.append(f"line {line}, where {error}")
        if "" in self._parsed.prefixes:
            self._parsed.notes.append(f"names that are not IRIs stand under <{NAME_BASE}>.")
        if not header_line and seen[0]:
            self._parsed.notes += [*_order_notes([len(column) for column in seen]), *_header_notes(seen)]

    def _header(self) -> tuple[Header, int]:
        """With its line, which is 0 if there is none. Rows above it, such as a title, are too short to be links."""
        for line, cells in islice(self._rows(), _FIRST_ROWS):
            try:
                if header := read_header(cells, self._file.is_named):
                    self._parsed.notes += header.notes
                    return header, line
            except ValueError as error:
                raise self._error(line, str(error)) from None
            if sum(map(bool, cells)) >= 3 and not cells[0].startswith("#"):
                break
        if self._file.extension == ".csv" and not self._file.is_named:
            raise NotLinksError("it has no header that names a subject, a predicate and an object. Name it to load it")
        return Header(), 0

    def _rows(self) -> Iterator[_Row]:
        """Those that are not empty."""
        for line, cells in self._split(self._quoting):
            if any(cells := [unicodedata.normalize("NFC", cell.strip()) for cell in cells]):
                yield line, cells

    @cached_property
    def _quoting(self) -> bool:
        """Whether quotes enclose cells. Between tabs they may as well be part of a name."""
        try:
            for line, cells in self._split(True) if '"' in self._text else ():
                if any(part.count(self._separator) >= 2 for cell in cells for part in cell.split("\n")[1:]):
                    raise self._error(line, "a quote opens here, and takes in the rows below it")
        except SourceError:
            if self._separator != "\t":
                raise
            return False
        return True

    def _split(self, quoting: bool) -> Iterator[_Row]:
        reader = csv.reader(
            io.StringIO(self._text),
            delimiter=self._separator,
            quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise self._error(line, f"the quotes do not pair up ({error})") from None

    def _new_node(self, name: str) -> ox.NamedNode:
        if written := _WRITTEN_AS_IRI.fullmatch(name):
            return self._parsed.repairs.iri(written[1] or written[2])
        if found := _PREFIX.match(name):
            prefix = found[1] or ""
            if not (namespace := self._prefixes.get(prefix, NAME_BASE)).startswith(NAME_BASE):
                self._parsed.prefixes.setdefault(prefix, namespace)
                return self._parsed.repairs.iri(namespace + name[found.end() :])
            if prefix:  # so that a query can spell the name as the table does
                self._parsed.prefixes.setdefault(prefix, f"{NAME_BASE}{prefix}:")
        self._parsed.prefixes.setdefault("", NAME_BASE)
        return valid_iri(NAME_BASE + re.sub("[%#?]", lambda found: quote(found[0]), name))

    def _error(self, line: int, cause: str) -> SourceError:
        return SourceError(f"{self._file}, line {line}: {cause}.")


def _separator(text: str, usual: str) -> str:
    """The one that splits the most of the first lines in three or more. A tie goes to the extension's own."""
    lines = list(islice(filter(str.strip, io.StringIO(text[: 1 << 16])), _FIRST_ROWS))

    def fit(separator: str) -> int:
        rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)
        return sum(len(row) >= 3 for row in rows)

    return max(usual + _SEPARATORS, key=fit)


def _order_notes(distinct: list[int]) -> Iterator[str]:
    """A graph has far fewer predicates than entities, so the number of distinct names shows a wrong order."""
    for column, name, header in (
        (2, "third", "subject, object, predicate"),
        (0, "first", "predicate, subject, object"),
    ):
        if distinct[1] >= max(_FEWEST_TO_COMPARE, 2 * distinct[column]) and distinct[column] == min(distinct):
            yield (
                f"the second column is read as the predicate, but the {name} column looks more like it. "
                f"If it is, add a header line: {header}."
            )
            return


def _header_notes(seen: list[Counter[str]]) -> Iterator[str]:
    """A first row whose names never come again, though the other predicates do, may be titles that we do not know."""
    first = [next(iter(column)) for column in seen]
    is_alone = all(sum(column[name] for column in seen) == 1 for name in first)
    if is_alone and seen[1].total() >= max(_FEWEST_TO_COMPARE, 1.5 * len(seen[1])):
        yield (
            f"the first row ({', '.join(first)}) is read as a link, but looks like a header. "
            "If it is one, call its columns subject, predicate and object."
        )
