"""Another SPARQL endpoint as the store. It is sent nothing but standard SPARQL."""

import contextlib
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import pyoxigraph as ox
from SPARQLWrapper import JSON, TURTLE

from qase_grammar import parse_query
from qase_grammar.tree import child, children, descendants
from qase_sparql.errors import QaseError, UpstreamError
from qase_sparql.store.base import Call, Chunks, Store
from qase_sparql.store.embedded import from_table
from qase_sparql.store.remote.results import read_table
from qase_sparql.store.remote.scores import ScoreRewriter
from qase_sparql.store.remote.upstream import Reply, Upstream
from qase_sparql.store.repair import Repairs
from qase_sparql.store.terms import is_iri, quoted
from qase_sparql.wording import some_of

_PAGE = 50_000
_LOWEST_CAP = 50
_PROLOGUE = re.compile(r"\s*(BASE <[^>]*>)?\s*")
_OWN_LIMIT = re.compile(r"(?i)\bLIMIT (\d+)")
_EMPTY = (
    "its default graph is empty, or does not show its data. To choose a named graph, give --endpoint-graph IRI, once "
    "for each graph."
)


class RemoteStore(Store):
    """Some servers cut a result short with status 200 and no word, so a result of a suspect size is checked."""

    keeps_blank_nodes = False
    most_values = 1000  # Virtuoso refuses a little over 4,000

    def __init__(self, url: str) -> None:
        self.prefixes = {}
        self._upstream = Upstream(url)
        self._url = self._upstream.name
        self._caps = set[int]()  # the sizes at which it has been seen to cut a result short
        self._largest_whole = {"rows": _LOWEST_CAP - 1, "triples": _LOWEST_CAP - 1}
        self._repairs, self._notes, self._was_read = Repairs(), list[str](), False

    def new_notes(self) -> list[str]:
        if not self._was_read:
            self._was_read = True
            with contextlib.suppress(QaseError):
                self._notes += [] if self._rows("SELECT ?s WHERE { ?s ?p ?o } LIMIT 1", Call()) else [_EMPTY]
        notes, self._notes, self._repairs = [*self._notes, *self._repairs.notes()], [], Repairs()
        return [f"{self._url}: {note}" for note in notes]

    def stream(self, text: str, media_type: str, call: Call) -> Chunks:
        if call.score:
            select = partial(self.select, call=replace(call, score=None))
            text = ScoreRewriter(text, call.score, select, self.most_values).standard_query()
        start = _PROLOGUE.match(text)
        assert start
        prologue, body, repairs = start[0], text[start.end() :], Repairs()
        if body[:3].upper() in ("CON", "DES"):
            triples, says_cut = self._graph(text, call, repairs)
            self._check_graph(text, len(triples), says_cut, call)
            result = ox.serialize(triples, format=ox.RdfFormat.from_media_type(media_type)) or b""
        else:
            table, says_cut = self._table(text, call, repairs)
            if table.startswith(b"?__ASK_RETVAL"):  # Virtuoso answers an ASK with a table, empty for false
                table = b"true" if b"1" in table else b"false"
            elif body[:3].upper() == "SEL":
                self._check_rows(prologue, body, table.count(b"\n") - 1, says_cut, call)
            result = from_table(table, media_type)
        if repairs.left_out:  # a stored row is given whole or not at all
            raise UpstreamError(f"{self._url} answered with a term that is not valid: {some_of(repairs.left_out)}.")
        self._repairs.encoded.update(repairs.encoded)
        yield result

    @contextlib.contextmanager
    def _readable(self, reply: Reply) -> Iterator[None]:
        try:
            yield
        except SyntaxError as error:
            cause = f"answered with {reply.media_type} that is not a SPARQL result: {error.msg}"
            raise UpstreamError(f"{self._url} {cause}.") from None

    def _table(self, text: str, call: Call, repairs: Repairs) -> tuple[bytes, bool]:
        with self._readable(reply := self._upstream.send(text, JSON, call)):
            return read_table(reply.body, "xml" in reply.media_type, repairs), reply.says_cut

    def _graph(self, text: str, call: Call, repairs: Repairs) -> tuple[list[ox.Quad], bool]:
        with self._readable(reply := self._upstream.send(text, TURTLE, call)):
            syntax = ox.RdfFormat.from_media_type(reply.media_type) or ox.RdfFormat.TURTLE
            return list(repairs.quads(ox.parse(reply.body, syntax, lenient=True))), reply.says_cut

    def _is_suspect(self, size: int, unit: str) -> bool:
        """A cap is mostly round, and never lower than a result that was whole."""
        is_round = size >= _LOWEST_CAP and size % _LOWEST_CAP == 0
        return is_round or size in self._caps or size > self._largest_whole[unit]

    def _check_rows(self, prologue: str, select: str, rows: int, says_cut: bool, call: Call) -> None:
        if says_cut or (self._is_suspect(rows, "rows") and str(rows) not in _OWN_LIMIT.findall(select)):
            datasets = re.findall(r"(?i)\bFROM (?:NAMED )?<[^>]*>", select)
            inner = re.sub(r"(?i)\bFROM (?:NAMED )?<[^>]*>", "", select)
            if (total := self._count(inner, call, prologue, " ".join(datasets))) > rows:
                self._caps.add(rows)
                raise UpstreamError(
                    f"{self._url} gave only {rows:,} of the query's {total:,} rows. Narrow it, or page it with LIMIT."
                )
            self._largest_whole["rows"] = max(self._largest_whole["rows"], rows)

    def _check_graph(self, text: str, size: int, says_cut: bool, call: Call) -> None:
        """A graph's triples cannot be counted, so the server is asked to make up a larger one."""
        if not says_cut and self._is_suspect(size, "triples") and size < _most_triples(text):
            if says_cut := len(self._graph(_made_up_graph(size + 1), call, Repairs())[0]) <= size:
                self._caps.add(size)
            else:
                self._largest_whole["triples"] = max(self._largest_whole["triples"], size)
        if says_cut:
            raise UpstreamError(
                f"{self._url} gave only {size:,} triples, at which it cuts an answer short. "
                "Narrow the query, or page it with LIMIT."
            )

    def _rows(self, select: str, call: Call) -> list[str]:
        return self._table(select, call, self._repairs)[0].decode().split("\n")[1:-1]

    def _count(self, select: str, call: Call, prologue: str = "", datasets: str = "") -> int:
        rows = self._rows(f"{prologue}SELECT (COUNT(*) AS ?qase_count) {datasets} WHERE {{ {select} }}", call)
        if len(rows) != 1 or not (count := re.match(r'"?(\d+)', rows[0])):
            raise UpstreamError(f"{self._url} did not answer a COUNT with a number.")
        return int(count[1])

    def triples(self) -> Iterator[str]:
        """Paged, one predicate at a time, and checked against the endpoint's own counts."""
        lines, predicates, self._was_read = [], self._paged("?p", "?s ?p ?o"), True
        originals = {f"<{valid}>": iri for iri, valid in self._repairs.encoded.items()}
        for predicate in filter(None, predicates):
            # No query can name an invalid IRI, but it can compare one with a string.
            own = f"?p ?o FILTER(STR(?p) = {quoted(originals[predicate])})" if predicate in originals else ""
            pairs = self._paged("?s ?o", f"?s {own or predicate + ' ?o'} FILTER(!isBlank(?s) && !isBlank(?o))")
            lines += [pair.replace("\t", f"\t{predicate}\t", 1) for pair in pairs]
        # Blank node labels hold only within one answer, so those triples come in one or not at all.
        with_blanks = "SELECT DISTINCT ?s ?p ?o WHERE { ?s ?p ?o FILTER(isBlank(?s) || isBlank(?o)) }"
        if total := self._count(with_blanks, Call()):
            if len(rows := self._rows(with_blanks, Call()) if total <= 10 * _PAGE else []) == total:
                lines += rows
            else:
                self._notes.append(f"its {total:,} triples with blank nodes do not come at once, so are not evidence.")
        self._notes += [] if predicates else [_EMPTY]
        yield "".join(f"{line}\n" for line in dict.fromkeys(lines) if "" not in line.split("\t"))

    def _paged(self, variables: str, pattern: str) -> list[str]:
        select = f"SELECT DISTINCT {variables} WHERE {{ {pattern} }}"
        total, rows, page_count = self._count(select, Call()), list[str](), 0
        # Sorting inside a sub-SELECT gets past Virtuoso's limit on sorted rows.
        pages = f"SELECT {variables} WHERE {{ {select} ORDER BY {variables} }} LIMIT {_PAGE} OFFSET "
        while len(rows) < total and (page := self._rows(pages + str(len(rows)), Call())):
            rows, page_count = rows + page, page_count + 1
            if len(rows) < total:
                self._caps.add(len(page))
        if (found := len(rows) if page_count == 1 else self._distinct_count(rows)) != total:
            raise UpstreamError(
                f"{self._url} counts {total:,} rows for {{ {pattern} }}, but paging gave {found:,}. "
                "Its data may be changing. Nothing is learned from a part."
            )
        return rows

    def _distinct_count(self, rows: list[str]) -> int:
        """A repeated row shows that pages overlap, unless it only looks the same as another.

        That is so for a repaired term, and for neighbouring numbers that the server prints to few digits.
        """
        repaired = {"", *(f"<{iri}>" for iri in self._repairs.encoded.values())}
        plain = [row for row in rows if repaired.isdisjoint(row.split("\t"))]
        alike = sum(row == last and not is_iri(row.rpartition("\t")[2]) for last, row in pairwise(plain))
        return len(set(plain)) + alike + len(rows) - len(plain)


def _most_triples(text: str) -> float:
    """That a CONSTRUCT of a plain template can give, by its own LIMIT."""
    query = children(parse_query(text))[1]
    template, limit = child(query, "template"), child(query, "limit")
    if not template or not limit or any(descendants(template, "collection", "annotated", "reified_triple")):
        return math.inf
    return int(str(limit.children[1])) * sum(len(each.children) // 2 for each in descendants(template, "property"))


def _made_up_graph(size: int) -> str:
    """A CONSTRUCT that gives this many triples, whatever the data."""
    names = " ".join(f"<urn:qase:n{number}>" for number in range(math.ceil(size ** (1 / 3)) + 1))
    blocks = " ".join(f"VALUES {variable} {{ {names} }}" for variable in ("?s", "?p", "?o"))
    return f"CONSTRUCT {{ ?s ?p ?o }} WHERE {{ {blocks} }} LIMIT {size}"
