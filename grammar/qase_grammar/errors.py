"""Syntax errors that say where, and what was expected."""

from collections.abc import Iterable

from lark import Lark, Token, UnexpectedCharacters, UnexpectedInput, UnexpectedToken
from lark.lexer import PatternStr

_DESCRIPTIONS = {
    "$END": "the end",
    "<END-OF-FILE>": "the end",
    "A": "'a'",
    "BLANK_NODE": "a blank node",
    "BOOLEAN": "a literal",
    "IRI": "an IRI",
    "LANGUAGE": "a language tag",
    "NUMBER": "a number",
    "PREFIXED_NAME": "a prefixed name",
    "SIGNED_NUMBER": "a number",
    "STRING": "a string",
    "VARIABLE": "a variable",
}
_FUNCTIONS = {"BNODE", "BOUND", "COUNT", "GROUP_CONCAT", "IF", "REPLACE"}


class SparqlError(ValueError):
    """A text is not valid SPARQL. The message has the place and the cause."""

    def __init__(self, cause: str, line: int | None, column: int | None) -> None:
        super().__init__(f"Line {line}, column {column}: {cause}." if line else f"{cause}.")
        self.line, self.column = line, column

    @classmethod
    def at(cls, token: Token, cause: str) -> SparqlError:
        return cls(cause, token.line, token.column)


def unexpected_input(error: UnexpectedInput, text: str, parser: Lark) -> SparqlError:
    line, column = error.line, error.column
    expected: Iterable[str] = ()
    if isinstance(error, UnexpectedToken | UnexpectedCharacters) and error.interactive_parser:
        expected = error.interactive_parser.accepts()
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        found = "the query ends too early"
        line, column = error.token.end_line or 1, error.token.end_column or 1
    else:
        start = error.pos_in_stream or 0
        rest = text[start : start + 30]
        unclosed = isinstance(error, UnexpectedCharacters) and rest[0] in "\"'"
        if unclosed:
            return SparqlError("this string is never closed", line, column)
        found = f"found {(rest.split() or [rest[0]])[0]!r}"
    *others, last = sorted({_describe(name, parser) for name in expected}) or ["something else"]
    return SparqlError(f"{found}; expected {', '.join(others) + ' or ' if others else ''}{last}", line, column)


def _describe(terminal: str, parser: Lark) -> str:
    if terminal in _DESCRIPTIONS:
        return _DESCRIPTIONS[terminal]
    pattern = parser.get_terminal(terminal).pattern
    if terminal in _FUNCTIONS or not isinstance(pattern, PatternStr):
        return "a function"
    return pattern.value if pattern.value.isalpha() else f"'{pattern.value}'"
