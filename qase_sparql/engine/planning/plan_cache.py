"""One plan for all the queries that differ only in their entities and strings, as a program's queries mostly do.

A regular expression proposes the constants of a text. One becomes a blank only where the grammar, in the first query
of its kind, read just that text as one token, in a place where its value does not shape the plan.
"""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate

from lark import Token

from qase_grammar.restrictions import ON_PROPERTY, RESTRICTION
from qase_grammar.tree import Node, descendants
from qase_sparql.deadline import Deadline
from qase_sparql.engine.planning.plan import Plan

_MOST_PLANS = 1024
_LONGEST_CACHED = 20_000
_NEVER = r"\\\x00-\x1f\ud800-\udfff"
# An absolute IRI, a string, or the end of a prefixed name, each in a spelling that needs no resolving.
_CONSTANT = re.compile(
    rf"""(<[A-Za-z][A-Za-z0-9+.-]*:[^<>"{{}}|^` {_NEVER}]*>|"[^"{_NEVER}]+"|:\w[\w-]*(?=[\s}};,)\]]|\.[\s}}]))""",
    re.ASCII,
)
_HOLDERS = ("triples", "property", "values", "row", "comparison", "arguments", "literal")

# For each blank: which piece of the split text fills it, and the namespace if that is a prefixed name.
Blanks = tuple[tuple[int, str], ...]


class PlanCache:
    """Safe to share between threads."""

    def __init__(self, new_plan: Callable[..., Plan], is_exact: bool = False) -> None:
        """Plans that are only for exact answers are never translated, so their predicates are blanks too."""
        self._new_plan, self._is_exact = new_plan, is_exact
        self._places: dict[tuple[str | None, ...], tuple[int, ...]] = {}  # by the text between the constants
        self._plans: dict[tuple[str | None, ...], tuple[Plan, Blanks]] = {}

    def get(self, text: str, deadline: Deadline | None, base: str | None) -> Plan:
        # After three quotes, a constant with three more would change how the text before it is read.
        if len(text) > _LONGEST_CACHED or "'''" in text:
            return self._new_plan(text, deadline=deadline, base=base)
        pieces = _CONSTANT.split(text)
        frame = (base, *pieces[::2])
        if not (found := self._plans.get(_key(base, pieces, self._places.get(frame, ())))):
            plan = self._new_plan(text, deadline=deadline, base=base)
            found = plan, tuple(() if plan.blocks else _blank_out(plan.tree, pieces, self._is_exact))
            plan.rewrite()
            if len(self._plans) >= _MOST_PLANS:
                self._plans, self._places = {}, {}
            self._places[frame] = places = tuple(place for place, _ in found[1])
            self._plans[_key(base, pieces, places)] = found
        plan, blanks = found
        return plan.filled(text, [start + pieces[place][1 : None if start else -1] for place, start in blanks])


def _key(base: str | None, pieces: list[str], blanks: tuple[int, ...]) -> tuple[str | None, ...]:
    kept = pieces.copy()
    for place in blanks:
        kept[place] = kept[place][0]  # which tells an IRI, a name and a string apart
    return base, *kept


def _blank_out(tree: Node, pieces: list[str], predicates_too: bool) -> Iterator[tuple[int, str]]:
    """Puts blanks in the tree. See `Plan.fill` for their form."""
    places = {end: place for place, end in enumerate(accumulate(map(len, pieces))) if place % 2}
    number = 0
    for node in descendants(tree, *_HOLDERS):
        for index, token in enumerate(node.children):
            shapes_the_plan = node.data == "property" and index == 0 and not predicates_too
            if shapes_the_plan or not isinstance(token, Token) or token.type not in ("IRI", "STRING"):
                continue
            if token == RESTRICTION or node.children[0] == ON_PROPERTY:  # these tell which restriction is meant
                continue
            if (place := places.get(token.end_pos or 0)) is None:
                continue
            piece = pieces[place]
            namespace = token[1 : -len(piece)] if piece[0] == ":" and token.endswith(piece[1:] + ">") else ""
            if namespace or (token == piece and token.start_pos == (token.end_pos or 0) - len(piece)):
                node.children[index] = token.update(value=f"{token[0]}\n{number}\n{token[-1]}")
                number += 1
                yield place, namespace
