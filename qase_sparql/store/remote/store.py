"""Another SPARQL endpoint as the store. It is sent nothing but standard SPARQL 1.1."""

import re
from collections.abc import Iterator

import pyoxigraph as ox

from qase_sparql.errors import QueryError, UpstreamError
from qase_sparql.store.base import Call, Chunks, Store
from qase_sparql.store.embedded import from_table
from qase_sparql.store.upstream import Upstream

_PAGE = 50_000
_PROLOGUE = re.compile(r"\s*(BASE <[^>]*>)?\s*")
_OWN_LIMIT = re.compile(r"(?i)\bLIMIT (\d+)")


class RemoteStore(Store):
    keeps_blank_nodes = False

    def __init__(self, url: str) -> None:
        self.prefixes = {}
        self._upstream = Upstream(url)
        self._url = self._upstream.name
        self._caps = set[int]()  # the sizes at which it has been seen to cut a result short

    def stream(self, text: str, media_type: str, call: Call) -> Chunks:
        if call.score:
            raise QueryError("Another endpoint cannot call qase:score(). Use SERVICE qase:predict, with qase:score ?p.")
        start = _PROLOGUE.match(text)
        assert start
        prologue, body = start[0], text[start.end() :]
        if body[:3].upper() in ("CON", "DES"):
            yield (
                ox.serialize(self._upstream.triples(text, call), format=ox.RdfFormat.from_media_type(media_type)) or b""
            )
            return
        table, says_cut = self._upstream.table(text, call)
        if table.startswith(b"?__ASK_RETVAL"):  # Virtuoso answers an ASK with a table, empty for false
            table = b"true" if b"1" in table else b"false"
        elif body[:3].upper() == "SEL":
            self._check_whole(prologue, body, table.count(b"\n") - 1, says_cut, call)
        yield from_table(table, media_type)

    def _check_whole(self, prologue: str, select: str, rows: int, says_cut: bool, call: Call) -> None:
        """Some servers cut a result at a round number of rows, with status 200 and no word."""
        is_round = rows >= 100 and rows % 50 == 0 and str(rows) not in _OWN_LIMIT.findall(select)
        if says_cut or is_round or rows in self._caps:
            datasets = re.findall(r"(?i)\bFROM (?:NAMED )?<[^>]*>", select)
            inner = re.sub(r"(?i)\bFROM (?:NAMED )?<[^>]*>", "", select)
            if (total := self._count(inner, call, prologue, " ".join(datasets))) > rows:
                raise UpstreamError(
                    f"{self._url} gave only {rows:,} of the query's {total:,} rows. Narrow it, or page it with LIMIT."
                )

    def _rows(self, select: str, call: Call) -> list[str]:
        return self._upstream.table(select, call)[0].decode().split("\n")[1:-1]

    def _count(self, select: str, call: Call, prologue: str = "", datasets: str = "") -> int:
        rows = self._rows(f"{prologue}SELECT (COUNT(*) AS ?qase_count) {datasets} WHERE {{ {select} }}", call)
        if len(rows) != 1 or not (count := re.match(r'"?(\d+)', rows[0])):
            raise UpstreamError(f"{self._url} did not answer a COUNT with a number.")
        return int(count[1])

    def triples(self) -> Iterator[str]:
        """Paged, one predicate at a time, and checked against the endpoint's own counts."""
        lines, dropped = [], 0
        for predicate in self._paged("?p", "?s ?p ?o"):
            pairs = self._paged("?s ?o", f"?s {predicate} ?o FILTER(!isBlank(?s) && !isBlank(?o))")
            lines += [pair.replace("\t", f"\t{predicate}\t", 1) + "\n" for pair in pairs]
        # Blank node labels hold only within one answer, so those triples come in one or not at all.
        with_blanks = "SELECT DISTINCT ?s ?p ?o WHERE { ?s ?p ?o FILTER(isBlank(?s) || isBlank(?o)) }"
        if total := self._count(with_blanks, Call()):
            rows = self._rows(with_blanks, Call()) if total <= 10 * _PAGE else []
            lines += [row + "\n" for row in rows] if len(rows) == total else []
            dropped = total * (len(rows) != total)
        if dropped:
            self.notes = (
                f"{self._url} cannot give its {dropped:,} triples with blank nodes at once, so they are not evidence.",
            )
        yield "".join(lines)

    def _paged(self, variables: str, pattern: str) -> list[str]:
        select = f"SELECT DISTINCT {variables} WHERE {{ {pattern} }}"
        total, rows = self._count(select, Call()), list[str]()
        # Sorting inside a sub-SELECT gets past Virtuoso's limit on sorted rows.
        pages = f"SELECT {variables} WHERE {{ {select} ORDER BY {variables} }} LIMIT {_PAGE} OFFSET "
        while len(rows) < total and (page := self._rows(pages + str(len(rows)), Call())):
            rows += page
            if len(rows) < total:
                self._caps.add(len(page))
        if len(set(rows)) != total:
            raise UpstreamError(
                f"{self._url} counts {total:,} rows for {{ {pattern} }}, but paging gave {len(set(rows)):,}. "
                "Its data may be changing. Nothing is learned from a part."
            )
        return rows
