"""`qase:score()` for an endpoint that does not know it.

The endpoint is first asked which triples each call will be given. Their scores then go into the query as a table,
which is joined by a key that the endpoint makes from the three terms.
"""

from collections.abc import Callable, Iterator
from itertools import batched

from lark import Tree

from qase_grammar import parse_query
from qase_grammar.flattening import FreshVariables
from qase_grammar.scope import in_scope
from qase_grammar.tree import Node, Part, child, children, substituted, tokens, variables, write, write_elements
from qase_sparql.errors import QueryError
from qase_sparql.store.base import SCORE_FUNCTION, union_of_blocks

_FORMS = ("select", "subselect", "construct", "describe", "ask")
_MOST_TRIPLES = 200_000


class ScoreRewriter:
    """For one query. `select` gives the endpoint's rows for a standard query."""

    def __init__(
        self, text: str, score: Callable[[str, str, str], str], select: Callable[[str], list[str]], most_values: int
    ) -> None:
        self._text, self._score, self._select, self._most_values = text, score, select, most_values

    def standard_query(self) -> str:
        """One call at a time, each after those whose results it may read."""
        text = self._text
        while f"<{SCORE_FUNCTION}>" in text and (found := next(_calls(tree := parse_query(text), ()), None)):
            text = self._without(tree, *found)
        return text

    def _without(self, tree: Node, ancestors: tuple[Node, ...], call: Node) -> str:
        place = max(number for number, node in enumerate(ancestors) if node.data in ("group", *_FORMS))
        owner, element = ancestors[place], (*ancestors, call)[place + 1]
        group = owner if owner.data == "group" else child(owner, "group") or Tree("group", [])
        elements = children(group)
        cut = [id(each) for each in elements].index(id(element)) if element.data == "bind" else len(elements)
        before = [each for each in elements[:cut] if each.data != "filter"]
        arguments = list(map(write, call.children[2:-1:2]))
        if not group.children or not set(variables(call)) <= set().union(*map(in_scope, before)):
            raise QueryError(
                "With --endpoint, qase:score() can read only variables that the patterns of its own group bind."
            )
        fresh = FreshVariables(tree)
        key, score = fresh(), fresh()
        pattern = " ".join(
            f"{{ {write(each)} }}" if each.data == "subselect" else write_elements([each]) for each in before
        )
        filters = [each for each in elements if each.data == "filter"]
        # A filter on these variables alone removes the same rows whether it comes before the call or after it.
        bound = set(variables(*(each for each in before if each.data == "triples")))
        narrowing = [each for each in filters if set(variables(each)) <= bound and _is_repeatable(each)]
        keyed = f"{pattern} BIND({_key_of(arguments)} AS {key})"
        rows = self._triples(tree, ancestors[:place], f"{keyed} {write(*narrowing)}", key, arguments, fresh)
        parts = batched(rows, self._most_values, strict=False)
        tables = union_of_blocks(f"{key} {score}", (f"VALUES ({key} {score}) {{ {' '.join(each)} }}" for each in parts))
        joined = f"OPTIONAL {{ SELECT {key} {score} {{ {tables} }} }}" * bool(rows)
        value = {id(call): f'IF({key} = "", {fresh()}, COALESCE({score}, 0.0))'}
        rest = [each for each in elements if not any(each is own for own in before)]
        whole = f"{{ {keyed} {joined} {write_elements(substituted(each, value, {}) for each in rest)} }}"
        return write(substituted(tree, value | {id(group): whole}, {}))

    def _triples(
        self,
        tree: Node,
        ancestors: tuple[Node, ...],
        pattern: str,
        key: str,
        arguments: list[str],
        fresh: FreshVariables,
    ) -> list[str]:
        """Rows of a key and its score, for those that score above 0."""
        for graph in reversed([each for each in ancestors if each.data == "graph"]):
            pattern = f"GRAPH {graph.children[1]} {{ {pattern} }}"
        prologue, body, *_ = children(tree)
        columns = " ".join(f"({each} AS {fresh()})" for each in arguments)
        lines = self._select(
            f"{write(prologue)} SELECT DISTINCT {key} {columns} {write(*children(body, 'dataset'))} "
            f"WHERE {{ {pattern} }} LIMIT {_MOST_TRIPLES + 1}"
        )
        if len(lines) > _MOST_TRIPLES:
            raise QueryError(f"With --endpoint, qase:score() takes up to {_MOST_TRIPLES:,} triples. Narrow the query.")
        scores = {cells[0]: self._score(*cells[1:]) for line in lines if all(cells := line.split("\t"))}
        return [f"({text} {score})" for text, score in scores.items() if float(score)]


def _calls(node: Node, ancestors: tuple[Node, ...]) -> Iterator[tuple[tuple[Node, ...], Node]]:
    """A filter sees all of its group, and a projection all of its query, so those come last."""
    for inner in sorted(children(node), key=lambda each: each.data in ("filter", "projection")):
        yield from _calls(inner, (*ancestors, node))
    if node.data == "function" and node.children[0] == f"<{SCORE_FUNCTION}>":
        yield ancestors, node


def _is_repeatable(expression: Part) -> bool:
    return not any(
        token.type in ("FUNCTION_0", "BNODE") or token == f"<{SCORE_FUNCTION}>" for token in tokens(expression)
    )


def _key_of(terms: list[str]) -> str:
    """A string that tells triples apart. It is empty if a term is unbound or a blank node."""
    subject, predicate, value = terms
    of_literal = f'CONCAT("@", LANG({value}), "^", COALESCE(STR(DATATYPE({value})), ""))'
    ending = f'IF(isLiteral({value}), {of_literal}, "")'
    return f'COALESCE(CONCAT(STR({subject}), " ", STR({predicate}), " ", STR({value}), {ending}), "")'
