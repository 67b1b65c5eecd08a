"""Stored-only patterns that narrow a variable of the search: a label, VALUES, a filter on a literal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lark import Tree

from qase_grammar.cnf import Lookup, Member
from qase_grammar.elements import Element, mentioned, scope_of
from qase_grammar.tree import Part, children, descendants, kind, tokens, unbracketed


@dataclass(frozen=True)
class Narrowing:
    """A look-up in the store that limits the values of a searched variable."""

    member: Member
    replaces: tuple[int, ...] = ()  # the elements that say no more than the lookup, and so can go


def find_narrowings(
    elements: Sequence[Element], searched: frozenset[str], outside: frozenset[str], scans: bool
) -> Iterator[Narrowing]:
    """`searched` are the variables that the search binds, and `outside` those used beyond the group.

    Without `scans`, no lookup is made that would read a whole predicate to apply a filter.
    """
    for place, element in enumerate(elements):
        member = _listed(element)
        if member and member.variables <= searched:
            yield Narrowing(member, (place,) if element.kind == "filter" else ())
    for places in _components(elements, searched):
        scope = scope_of([elements[place] for place in places])
        filters = [
            place
            for place, element in enumerate(elements)
            if element.kind == "filter"
            and element.mentions <= scope
            and element.mentions - searched
            and _is_plain(element.node)
        ]
        if not (any(elements[place].has_constant for place in places) or (scans and filters)):
            continue
        own = (*places, *filters)
        others = [element for place, element in enumerate(elements) if place not in own]
        is_closed = len(scope & searched) == 1 and not (scope - searched) & (outside | mentioned(others))
        pattern = " ".join(elements[place].text for place in own)
        for variable in sorted(scope & searched):
            yield Narrowing(Member(Lookup(variable, pattern)), own if is_closed else ())


def _components(elements: Sequence[Element], searched: frozenset[str]) -> list[list[int]]:
    """The stored-only patterns, grouped by the variables that only they bind."""
    groups: list[tuple[frozenset[str], list[int]]] = []
    for place, element in enumerate(elements):
        if element.kind in ("pattern", "values") or (element.arms and _is_plain_union(element)):
            private, places = element.scope - searched, [place]
            for group in [group for group in groups if group[0] & private]:
                groups.remove(group)
                private, places = private | group[0], group[1] + places
            groups.append((private, sorted(places)))
    return [places for _, places in groups]


def _is_plain_union(element: Element) -> bool:
    only_patterns = all(inner.kind == "pattern" for arm in element.arms for inner in arm)
    return only_patterns and element.certain == element.scope


def _is_plain(expression: Part | None) -> bool:
    """Whether it gives the same value wherever it is evaluated."""
    if not isinstance(expression, Tree):
        return True
    changing = any(token.type in ("FUNCTION_0", "BNODE") for token in tokens(expression))
    return not changing and not any(descendants(expression, "exists"))


def _listed(element: Element) -> Member | None:
    """`FILTER(?x = <a>)`, with `!=`, `IN` and `NOT IN`, and `BIND(<a> AS ?x)`."""
    node = element.node
    if isinstance(node, Tree) and node.data == "bind":
        _, value, _, name, _ = children(node)[0].children
        return Member(Lookup(str(name), listed=(str(value),))) if kind(value) == "IRI" else None
    if element.kind != "filter" or not isinstance(node, Tree) or node.data != "comparison":
        return None
    left, *operator, right = map(unbracketed, node.children)
    if kind(left) == "IRI":
        left, right = right, left
    values = right.children[1:-1:2] if isinstance(right, Tree) and right.data == "arguments" else [right]
    sign = str(operator[0]).upper()
    if sign in ("=", "!=", "IN", "NOT") and kind(left) == "VARIABLE" and {kind(value) for value in values} == {"IRI"}:
        return Member(Lookup(str(left), listed=tuple(map(str, values))), negated=sign in ("!=", "NOT"))
    return None
