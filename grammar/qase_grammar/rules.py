"""The rules of SPARQL that a grammar cannot state.

The store enforces them, but its message names no place in the user's text. These find the place.
"""

from collections.abc import Iterator

from lark import Token, Tree

from qase_grammar.errors import SparqlError
from qase_grammar.scope import in_scope, is_star
from qase_grammar.tree import Node, Part, child, children, descendants, kind, tokens, variables


def broken_rules(tree: Node) -> Iterator[SparqlError]:
    for select in descendants(tree, "select", "subselect"):
        yield from _check_projection(select)
    for group in descendants(tree, "group"):
        yield from _check_bindings(group)
    for values in descendants(tree, "values"):
        width = len(variables(values))
        for row in children(values, "row"):
            if len(row.children) - 2 != width:
                yield SparqlError.at(next(tokens(row)), f"this row of VALUES should have {width} values")
    for template in descendants(tree, "template", "quads"):
        for verb in (found.children[0] for found in descendants(template, "property")):
            if isinstance(verb, Tree):
                yield SparqlError.at(next(tokens(verb)), "a template cannot hold a property path")
    yield from _check_blank_nodes(tree)


def _last_variable(part: Part) -> Token:
    return [token for token in tokens(part) if token.type == "VARIABLE"][-1]


def _unaggregated(part: Part) -> Iterator[Token]:
    if isinstance(part, Tree) and part.data not in ("aggregate", "exists"):
        for inner in part.children:
            yield from _unaggregated(inner)
    elif isinstance(part, Token) and part.type == "VARIABLE":
        yield part


def _check_projection(select: Node) -> Iterator[SparqlError]:
    projection, grouping = children(select, "projection")[0], child(select, "group_by")
    grouped = grouping is not None or any(descendants(projection, "aggregate"))
    if grouped and is_star(select):
        yield SparqlError.at(next(tokens(projection)), "SELECT * cannot be used with GROUP BY")
    keys = set(variables(grouping)) if grouping else set()
    bound, seen = in_scope(children(select, "group")[0]), set[str]()
    for item in (part for part in projection.children if kind(part) in ("VARIABLE", "alias")):
        name = _last_variable(item)
        if name in seen:
            yield SparqlError.at(name, f"{name} is selected twice")
        if kind(item) == "alias" and name in (keys if grouped else bound):
            yield SparqlError.at(name, f"{name} is already bound, so AS needs another name")
        for used in _unaggregated(item):
            if grouped and used not in keys | seen and (used is not name or item is name):
                yield SparqlError.at(used, f"{used} must be in GROUP BY, or inside an aggregate")
        seen.add(name)


def _check_bindings(group: Node) -> Iterator[SparqlError]:
    bound: set[str] = set()
    for element in children(group):
        if element.data == "bind" and (name := _last_variable(element)) in bound:
            yield SparqlError.at(name, f"{name} is already bound, so BIND needs another name")
        bound |= in_scope(element)


def _check_blank_nodes(tree: Node) -> Iterator[SparqlError]:
    homes: dict[str, tuple[int, int]] = {}
    for group in descendants(tree, "group"):
        block = 0
        for element in children(group):
            block += element.data not in ("triples", "filter")
            for token in tokens(element) if element.data == "triples" else ():
                if token.type == "BLANK_NODE" and homes.setdefault(token, (id(group), block)) != (id(group), block):
                    yield SparqlError.at(token, f"{token} is used in two separate patterns; use a variable")
