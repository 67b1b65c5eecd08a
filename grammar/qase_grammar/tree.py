"""Reading a syntax tree, and writing it back to text."""

from collections.abc import Iterable, Iterator, Mapping

from lark import Token, Tree

type Node = Tree[Token]
type Part = Node | Token

_TIGHT = ("FUNCTION_N", "BNODE")


def tokens(part: Part) -> Iterator[Token]:
    pending = [part]
    while pending:
        part = pending.pop()
        if isinstance(part, Tree):
            pending += part.children[::-1]
        else:
            yield part


def write(*parts: Part) -> str:
    # The store takes no space between a function of any arity and its bracket.
    spaced = [token + " " * (token.type not in _TIGHT) for part in parts for token in tokens(part)]
    return "".join(spaced).removesuffix(" ")


def write_elements(elements: Iterable[Part]) -> str:
    """Some of a group's elements, which need not have stood next to each other."""
    return " ".join(write(element) + " ." * (kind(element) == "triples") for element in elements)


def kind(part: Part) -> str:
    """A node's rule, or a token's terminal."""
    return part.data if isinstance(part, Tree) else part.type


def children(node: Node, *kinds: str) -> list[Node]:
    """The nodes directly below: all, or those of these kinds."""
    return [part for part in node.children if isinstance(part, Tree) and (not kinds or part.data in kinds)]


def child(node: Node, *kinds: str) -> Node | None:
    return next(iter(children(node, *kinds)), None)


def descendants(node: Node, *kinds: str) -> Iterator[Node]:
    """In the order of the text."""
    pending: list[Part] = [node]
    while pending:
        if isinstance(part := pending.pop(), Tree):
            if part.data in kinds:
                yield part
            pending += part.children[::-1]


def variables(*parts: Part) -> list[str]:
    """Each mention of a variable, in order."""
    return [str(token) for part in parts for token in tokens(part) if token.type == "VARIABLE"]


def without(node: Node, *kinds: str) -> Node:
    return Tree(node.data, [part for part in node.children if kind(part) not in kinds])


def substituted(part: Part, texts: Mapping[int, str], before: Mapping[int, str]) -> Part:
    """A copy to write, with texts in place of, and in front of, the parts whose `id` is their key."""
    copy = part
    if id(part) in texts:
        copy = Token("TEXT", texts[id(part)])
    elif isinstance(part, Tree):
        copy = Tree(part.data, [substituted(inner, texts, before) for inner in part.children])
    return Tree("joined", [Token("TEXT", before[id(part)]), copy]) if id(part) in before else copy


def unbracketed(part: Part) -> Part:
    while isinstance(part, Tree) and part.data in ("bracketed", "bracketed_path"):
        part = part.children[1]
    return part


def conjuncts(expression: Part) -> list[Part]:
    """The parts of `a && (b && c)`: a filter passes just when each of them would."""
    expression = unbracketed(expression)
    if isinstance(expression, Tree) and expression.data == "conjunction":
        return [found for part in expression.children[::2] for found in conjuncts(part)]
    return [expression]
