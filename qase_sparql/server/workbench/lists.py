"""The lists to be judged, a page at a time."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from qase_sparql.engine.curation.browsing import Grouping, Groups, filtered
from qase_sparql.engine.curation.judged_links import JudgedLinks
from qase_sparql.engine.curation.link_list import LinkList
from qase_sparql.engine.curation.lists import listed
from qase_sparql.engine.curation.triples import as_statements
from qase_sparql.engine.curation.wanted import Wanted
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.server.workbench.rows import Row, named, rows_of

_PAGE = 50
_LARGE_GROUP = 50  # in a smaller one, a sample would save little
_MOST_LARGE_GROUPS = 8
_MOST_DOWNLOADED = 10_000


class Shown(Struct, frozen=True):
    """The page's controls."""

    list: Literal["suggest", "gaps", "duplicates", "contradictions", "judged"] = "suggest"
    min_score: Annotated[float, Meta(ge=0, le=1)] = 0.5
    filter: Annotated[str, Meta(max_length=2000)] = ""
    grouping: Grouping = "entity"
    group: str = ""  # only the one with this name
    offset: Annotated[int, Meta(ge=0, le=1 << 40)] = 0


class ListPages:
    """Keeps the latest list, so that filtering and paging need not make it again."""

    def __init__(self) -> None:
        self._latest: tuple[object, LinkList] | None = None

    def _unjudged(self, state: EngineState, shown: Shown) -> LinkList:
        if shown.list == "judged":
            return JudgedLinks(state)
        min_score = shown.min_score * (shown.list in ("suggest", "duplicates"))
        key = state.links, state.labels, shown.list, min_score
        if not (latest := self._latest) or latest[0] != key:
            found = listed(state, shown.list, Wanted(), min_score)
            self._latest = latest = key, found.only(~found.are_judged())
            state.indexes.names.texts  # noqa: B018  # so that the first filter is as quick as the next
        return latest[1]

    def groups(self, state: EngineState, shown: Shown) -> Groups:
        found = filtered(state, self._unjudged(state, shown), shown.filter)
        return Groups(state, found, shown.grouping if shown.list in ("suggest", "gaps") else None, shown.group)

    def page(self, state: EngineState, shown: Shown) -> object:
        groups = self.groups(state, shown)
        found = groups.found
        offset = shown.offset if shown.offset < len(found) else max(len(found) - 1, 0) // _PAGE * _PAGE
        rows = rows_of(state, found.only(slice(offset, offset + _PAGE)))
        numbers = [groups.of_row(offset + place) for place in range(len(rows))]
        largest = np.argsort(-groups.sizes, kind="stable")[:_MOST_LARGE_GROUPS].tolist()
        headings = {each: _heading(state, groups, each, shown) for each in {*numbers, *largest}}
        return {
            "total": len(found),
            "offset": offset,
            "size": _PAGE,
            "rows": [row | {"group": headings[number]} for row, number in zip(rows, numbers, strict=True)],
            "large": [heading for each in largest if (heading := headings[each]) and heading["is_large"]],
            "notes": [*found.notes, *[found.if_empty] * (not found and not shown.filter.strip())],
        }

    def as_turtle(self, state: EngineState, shown: Shown) -> str:
        found = self.groups(state, shown).found
        remark = f"# These are the first {_MOST_DOWNLOADED:,} of {len(found):,}. `qase-sparql suggest` writes all.\n"
        return remark * (len(found) > _MOST_DOWNLOADED) + "".join(as_statements(found.first(_MOST_DOWNLOADED)))


def _heading(state: EngineState, groups: Groups, number: int, shown: Shown) -> Row | None:
    if (size := int(groups.sizes[number])) < 2 or not (term := groups.shared_term(number)):
        return None
    is_large = size >= _LARGE_GROUP and shown.list == "suggest"
    example = (
        groups.found.reason(groups.found.links[groups.starts[number]].tolist()) if shown.grouping == "reason" else ""
    )
    return {
        "name": groups.name(number),
        "title": named(state, term)["label"],
        "size": size,
        "is_large": is_large,
        "example": example,
    }
