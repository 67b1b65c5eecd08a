"""Which variables a pattern can bind (SPARQL 1.1, section 18.2.1)."""

from qase_grammar.tree import Node, child, children, kind, variables


def in_scope(node: Node) -> set[str]:
    match node.data:
        case "triples" | "values":
            return set(variables(node))
        case "bind":
            return {variables(node)[-1]}
        case "filter" | "minus":
            return set()
        case "subselect":
            return set(projected(node))
    named = {str(part) for part in node.children if kind(part) == "VARIABLE"}
    return named.union(*map(in_scope, children(node)))


def projected(select: Node, *trailing_values: Node) -> list[str]:
    """The columns of a SELECT. For `*` they are in the order in which the query first names them."""
    projection = children(select, "projection")[0]
    if not is_star(select):
        return [variables(part)[-1] for part in projection.children if kind(part) in ("VARIABLE", "alias")]
    parts = [*children(select, "group", "values"), *trailing_values]
    scope = set[str]().union(*map(in_scope, parts))
    return [name for name in dict.fromkeys(variables(*parts)) if name in scope]


def is_star(select: Node) -> bool:
    projection = child(select, "projection")
    return projection is not None and projection.children[-1] == "*"
