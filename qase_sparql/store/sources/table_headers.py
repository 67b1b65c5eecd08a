"""A table's header: which columns hold the subject, the predicate and the object, if the table has links at all."""

import re
from dataclasses import dataclass

# The titles that tools give each column. Of two in one table, the earlier here wins: `source` may mean provenance.
_TITLES = {
    "subject": "subject subjectid subj head headentity node1 entity1 startid start source sourceid src from s h",
    "predicate": "predicate predicateid pred relation relationship relationtype rel property edgetype interaction "
    "edge type label p r",
    "object": "object objectid obj tail tailentity node2 entity2 endid end target targetid dst destination to o t",
}
_RANKS = [{title: rank for rank, title in enumerate(titles.split())} for titles in _TITLES.values()]
_USUAL = ({"subject", "predicate", "object"}, {"head", "relation", "tail"})
_NODE_KEYS, _NODE_FIELDS = {"id", "idid", "nodeid", "iri", "uri"}, {"name", "label", "category", "type", "labels"}
_SCORED = ({"qasescore"}, {"qasesource"}, {"score", "reason", "storedvalues"})


class NotLinksError(Exception):
    """A table is not one of facts about links, and is left out. The message says why."""


@dataclass(frozen=True)
class Header:
    """Where the three names of a link stand in a row. Without a header they are its only cells, in order."""

    columns: tuple[int, ...] = (0, 1, 2)
    cells: list[str] | None = None  # of the header's own row
    notes: tuple[str, ...] = ()

    def names(self, cells: list[str]) -> list[str] | None:
        """None if the row does not fit."""
        if len(cells) <= max(self.columns) or any(cells[len(self.cells or self.columns) :]):
            return None
        names = [cells[column] for column in self.columns]
        return names if all(names) else None


def _titles(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]


def is_link_header(cells: list[str]) -> bool:
    """Beyond doubt, so that it can be asked of any row."""
    titles = set(map(str.lower, cells))
    return any(usual <= titles for usual in _USUAL)


def read_header(cells: list[str], is_named: bool) -> Header | None:
    """None if this row is no header. `is_named` is whether the user named the file itself, and not its folder."""
    titles = _titles(cells)
    columns = [_column(titles, ranks) for ranks in _RANKS]
    if columns[0] < 0 or columns[2] < 0:
        if _NODE_KEYS.intersection(titles) and _NODE_FIELDS.intersection(titles):
            raise NotLinksError("its header is that of a table of nodes, and not of links")
        if sum(column >= 0 for column in columns) < 2 or not any(usual.intersection(titles) for usual in _USUAL):
            return None
    if min(columns) < 0:
        cause = f"its header names no {list(_TITLES)[columns.index(-1)]}"
        if is_named:
            raise ValueError(f"{cause}. Call three columns subject, predicate and object")
        raise NotLinksError(cause)
    notes: tuple[str, ...] = ()
    if any(scored <= set(titles) for scored in _SCORED):
        if not is_named:
            raise NotLinksError("it lists scored guesses, which loading would make facts. Name it to load it")
        notes = ("it lists scored guesses, and they are loaded as facts.",)
    return Header(tuple(columns), cells, notes)


def _column(titles: list[str], ranks: dict[str, int]) -> int:
    """-1 if no title fits."""
    fitting = [(ranks[title], column) for column, title in enumerate(titles) if title in ranks]
    return min(fitting, default=(0, -1))[1]
