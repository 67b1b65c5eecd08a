"""SPARQL text to a syntax tree whose tokens stand on their own.

In the tree, each IRI is absolute and in full, each string has one spelling, and each variable starts
with `?`. Text written from it cannot be read in two ways, so the store sees just what we saw.
"""

import json
import re
import sys
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from lark import Lark, Token, Tree, UnexpectedInput
from uritools import urijoin

from qase_grammar.errors import SparqlError, unexpected_input
from qase_grammar.tree import Node, kind, tokens

# The store recurses on nesting and on chains, and crashes some way past these.
LONGEST_TEXT = 4_000_000
DEEPEST_NESTING = 200
LONGEST_CHAIN = 2_000
_FLAT_LISTS = {"values", "quads", "template", "prologue", "arguments", "update"}
# Each bracket can add six levels to the tree, and the code that walks it takes several frames a level.
_FRAMES_A_BRACKET = 50
_OPENING = {"LBRACE", "LPAR", "LSQB", "OPEN_TERM", "OPEN_REIFIED", "OPEN_ANNOTATION"}
_CLOSING = {"RBRACE", "RPAR", "RSQB", "CLOSE_TERM", "CLOSE_REIFIED", "CLOSE_ANNOTATION"}

_SHORT_TEXT = 20_000
_SURELY_SHALLOW = 16  # characters that could open a level

Prefixes = Mapping[str, str] | None
Check = Callable[[], None] | None

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_ESCAPE = re.compile(r"\\(u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}|.)")
_ESCAPED = dict(zip("tbnrf\"'\\", "\t\b\n\r\f\"'\\", strict=True))
_SURROGATE = re.compile("[\\ud800-\\udfff]")
_NOT_IN_IRI = re.compile(r'[<>"{}|^`\\\x00-\x20]')
_RDF_TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"


@cache
def _parser() -> Lark:
    folder = Path(__file__).parent
    # Lark's cache is a pickle, so it lives beside the code and not in a folder that others can write.
    return Lark(
        (folder / "sparql.lark").read_text(encoding="utf-8"),
        parser="lalr",
        start=["query", "update"],
        keep_all_tokens=True,
        maybe_placeholders=False,
        cache=str(folder / "__pycache__" / "sparql.lark.pickle"),
    )


def parse_query(text: str, prefixes: Prefixes = None, base: str | None = None, check: Check = None) -> Node:
    """`prefixes` and `base` hold unless the query declares its own. `check` may raise to stop a long parse."""
    return _parse(text, "query", prefixes, base, check)


def parse_update(text: str, prefixes: Prefixes = None, base: str | None = None, check: Check = None) -> Node:
    return _parse(text, "update", prefixes, base, check)


def _parse(text: str, start: str, prefixes: Prefixes, base: str | None, check: Check) -> Node:
    if surrogate := _SURROGATE.search(text):
        raise SparqlError("this is not Unicode text", text.count("\n", 0, surrogate.start()) + 1, 1)
    if len(text) > LONGEST_TEXT:
        raise SparqlError(f"The {start} is longer than the limit of {LONGEST_TEXT:,} characters", None, None)
    try:
        tree = (
            _parse_with_checks(text, start, check)
            if check and len(text) > _SHORT_TEXT
            else _parser().parse(text, start)
        )
    except UnexpectedInput as error:
        raise unexpected_input(error, text, _parser()) from None
    if sum(map(text.count, "{([<!")) > _SURELY_SHALLOW:
        _check_nesting(tree)
    _Resolver(dict(prefixes or {}), base).resolve(tree)
    return tree


def _check_nesting(tree: Node) -> None:
    """A level is an open bracket, as the query's author would count them, or a `!` that follows another."""
    depths, deepest, negations = [0], 0, 0
    for token in tokens(tree):
        if token.type in _OPENING:
            depths.append(depths[-1] + max(negations, 1))
        elif token.type in _CLOSING:
            depths.pop()
        negations = negations + 1 if token.type == "BANG" else 0
        if (depth := depths[-1] + negations - bool(negations)) > deepest:
            deepest = depth
            if deepest > DEEPEST_NESTING:
                raise SparqlError.at(token, f"nested deeper than the limit of {DEEPEST_NESTING} levels")
    if deepest * _FRAMES_A_BRACKET > sys.getrecursionlimit():
        sys.setrecursionlimit(DEEPEST_NESTING * _FRAMES_A_BRACKET)


def _parse_with_checks(text: str, start: str, check: Callable[[], None]) -> Node:
    parser, last = _parser().parse_interactive(text, start), None
    for last in parser.iter_parse():  # noqa: B007
        check()
    tree: Node = parser.feed_eof(last)
    return tree


class _Resolver:
    """Rewrites a tree's tokens so that none depends on a prefix, a base or an escape."""

    def __init__(self, prefixes: dict[str, str], base: str | None) -> None:
        self._prefixes, self._base = prefixes, base
        self._is_first = True

    def resolve(self, node: Node, is_data: bool = False) -> None:
        """`is_data` holds inside triples that are only written, and never joined."""
        is_data = is_data or _writes_only(node)
        if len(node.children) > 2 * LONGEST_CHAIN and not is_data and node.data not in _FLAT_LISTS:
            raise SparqlError.at(next(tokens(node)), f"more than the limit of {LONGEST_CHAIN:,} parts in a row")
        if node.data == "prologue":
            self._declare(node)
            return
        if node.data in ("limit", "offset") and not str(count := node.children[1]).isdigit():
            raise SparqlError.at(next(tokens(node)), f"expected a whole number, not {count}")
        for place, child in enumerate(node.children):
            if isinstance(child, Tree):
                self.resolve(child, is_data)
            elif child.type in ("IRI", "PREFIXED_NAME", "A", "STRING", "BOOLEAN") or child[0] == "$":
                node.children[place] = self._normal(child)

    def _declare(self, prologue: Node) -> None:
        for declaration in prologue.children:
            *_, name, iri = tokens(declaration)
            if name.type == "VERSION":
                continue
            if name.type == "BASE":
                self._base = self._absolute(iri)
            elif name.index(":") < len(name) - 1:
                raise SparqlError.at(name, "a prefix must end with its colon")
            else:
                self._prefixes[name[:-1]] = self._absolute(iri)
        # The IRI function still needs the base. The store takes it only before an update's first operation.
        prologue.children = (
            [Token("BASE", "BASE"), Token("IRI", f"<{self._base}>")] if self._base and self._is_first else []
        )
        self._is_first = False

    def _normal(self, token: Token) -> Token:
        match token.type:
            case "IRI":
                return token.update("IRI", f"<{self._absolute(token)}>")
            case "PREFIXED_NAME":
                prefix, _, local = token.partition(":")
                if prefix not in self._prefixes:
                    raise SparqlError.at(token, f"the prefix '{prefix}:' is not declared")
                return self._checked(token, self._prefixes[prefix] + local.replace("\\", ""))
            case "A":
                return token.update("IRI", _RDF_TYPE)
            case "STRING":
                quotes = 3 if token[:3] in ('"""', "'''") else 1
                return token.update(value=json.dumps(_unescape(token, quotes), ensure_ascii=False))
            case "BOOLEAN":
                return token.update(value=token.lower())
        return token.update(value="?" + token[1:])

    @staticmethod
    def _checked(token: Token, iri: str) -> Token:
        if wrong := _NOT_IN_IRI.search(iri):
            raise SparqlError.at(token, f"an IRI cannot hold {wrong[0]!r}")
        return token.update("IRI", f"<{iri}>")

    def _absolute(self, token: Token) -> str:
        iri = self._checked(token, _unescape(token, 1))[1:-1]
        if _SCHEME.match(iri):
            return iri
        if not self._base:
            raise SparqlError.at(token, f"{token} is a relative IRI, and there is no BASE")
        return urijoin(self._base, iri, strict=True)


def _writes_only(node: Node) -> bool:
    return node.data == "change_data" and kind(node.children[1]) == "DATA"


def _unescape(token: Token, margin: int) -> str:
    def character(escape: re.Match[str]) -> str:
        if escape[1] in _ESCAPED:
            return _ESCAPED[escape[1]]
        if len(escape[1]) > 1 and (code := int(escape[1][1:], 16)) <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
            return chr(code)
        raise SparqlError.at(token, f"{escape[0]} is not a valid escape")

    return _ESCAPE.sub(character, token[margin:-margin])
