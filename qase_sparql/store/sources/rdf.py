"""Parsing one RDF file: strictly if it is sound, and else with its bad terms repaired or left out."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pyoxigraph as ox
from uritools import urijoin

from qase_sparql.errors import SourceError
from qase_sparql.store.repair import UNREADABLE, Repairs
from qase_sparql.store.sources.files import SourceFile, decoded
from qase_sparql.store.terms import quoted
from qase_sparql.wording import counted, some_of
lazy from qase_sparql.store.sources.rdfxml import XmlStream

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_LINE_BASED = (ox.RdfFormat.N_TRIPLES, ox.RdfFormat.N_QUADS)
# The tokens of Turtle and its kin in which a quote or a backslash can stand.
_STRING = "|".join(rf"{q * 3}(?s:[^\\]|\\.)*?{q * 3}|{q}(?:[^{q}\\\n]|\\.)*{q}" for q in "\"'")
_TOKEN = re.compile(rf"\\.|#.*|(<[^<>\n]*>)|({_STRING})(@[\w-]+|\^\^(?:<[^<>\n]*>|[\w:-]+))?")
_ESCAPE = re.compile(r"(?i:\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|\\(.)")
_TAG = re.compile(r"@[a-zA-Z]+(--?[a-zA-Z0-9]+)*")


@dataclass
class Parsed:
    """What there is to know of a file, besides its quads."""

    prefixes: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    repairs: Repairs = field(default_factory=Repairs)


def parse_rdf(
    file: SourceFile, data: bytes, syntax: ox.RdfFormat, add: Callable[[Iterable[ox.Quad]], None], base: str = ""
) -> Parsed:
    """`add` must take all the quads or none, since it may be called again after a failure."""
    base, errors = base or file.location.as_uri(), []
    for content, is_lenient in _attempts(file, data, syntax, base):
        parser, parsed = ox.parse(content, syntax, base_iri=base, rename_blank_nodes=True, lenient=is_lenient), Parsed()
        try:
            add(parsed.repairs.quads(_as_rdf(parser, syntax, base, parsed)) if is_lenient else parser)
        except SyntaxError as error:
            errors.append((content, error))
        else:
            parsed.prefixes = parser.prefixes
            return parsed
    # A lenient parser reads on past an unclosed term, and so fails in the wrong place.
    raise _syntax_error(file, *errors[0 if _is_unclosed(errors[0][1]) else -1])


def _is_unclosed(error: SyntaxError) -> bool:
    return error.end_lineno != error.lineno


def _attempts(file: SourceFile, data: bytes, syntax: ox.RdfFormat, base: str) -> Iterator[tuple[Any, bool]]:
    """What to parse, and whether leniently. Each way is slower than the last."""
    if syntax == ox.RdfFormat.RDF_XML:
        yield from ((XmlStream(str(file), data, base), is_lenient) for is_lenient in (False, True))
        return
    text = decoded(data, file).rstrip()
    if syntax == ox.RdfFormat.JSON_LD:
        yield text, True  # strict JSON-LD drops in silence what it cannot use
        return
    yield text, False
    yield text, True
    if (readable := _TOKEN.sub(_readable, text)) != text:
        yield readable, True


def _readable(token: re.Match[str]) -> str:
    """The token, changed if need be so that the parser can get past it."""
    iri, string, suffix = token.groups("")
    if iri:
        return _ESCAPE.sub(
            lambda escape: "\\u005C" + escape[1].replace("\\", "\\u005C") if escape[1] else escape[0], iri
        )
    has_bad_escape = any(letter not in "tbnrf\"'\\" for letter in _ESCAPE.findall(string))
    if has_bad_escape or (suffix.startswith("@") and not _TAG.fullmatch(suffix)):
        return f"{quoted(token[0])}^^<{UNREADABLE}>" + "\n" * token[0].count("\n")
    return token[0]


def _as_rdf(parser: Iterator[ox.Quad], syntax: ox.RdfFormat, base: str, parsed: Parsed) -> Iterable[ox.Quad]:
    """Less what a lenient parser of this syntax gives, but RDF has no place for."""
    if syntax == ox.RdfFormat.JSON_LD:
        return _without_undefined_keys(parser, parsed)
    if syntax == ox.RdfFormat.N3:
        return _without_rules(parser, parsed)
    if syntax in _LINE_BASED:
        return (ox.Quad(*(_resolved(term, base, parsed.repairs) for term in quad)) for quad in parser)
    return parser


def _without_undefined_keys(quads: Iterable[ox.Quad], parsed: Parsed) -> Iterator[ox.Quad]:
    keys = dict[str, None]()
    for quad in quads:
        if _SCHEME.match(key := quad.predicate.value):
            yield quad
        else:
            keys[key] = None
    if keys:
        how_many = counted(len(keys), "key was", "keys were")
        parsed.notes.append(f"{how_many} left out, since the JSON-LD context does not define it: {some_of(keys)}.")


def _without_rules(parser: Iterator[ox.Quad], parsed: Parsed) -> Iterator[ox.Quad]:
    while True:
        try:
            yield from iter(parser.__next__, None)
            return
        except SyntaxError as error:
            if "not allowed in regular RDF" not in error.msg:
                raise
            parsed.repairs.left_out.append(error.msg)


def _resolved(term: Any, base: str, repairs: Repairs) -> Any:
    """N-Triples has no base of its own. A relative IRI in it means what it would in Turtle."""
    if isinstance(term, ox.NamedNode) and not _SCHEME.match(term.value):
        with contextlib.suppress(ValueError):
            return repairs.iri(urijoin(base, term.value, strict=True))
    return term


def _remote_contexts(json_ld: str) -> list[str]:
    found: list[str] = []

    def look(node: dict[str, Any]) -> None:
        for value in (node.get("@context"), node.get("@import")):
            found.extend(item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))

    with contextlib.suppress(ValueError):
        json.loads(json_ld, object_hook=look)
    return found


def _syntax_error(file: SourceFile, content: Any, error: SyntaxError) -> SourceError:
    cause = re.sub(r"^Parser error (at|between) line .*?\d: ", "", error.msg)
    if "remote context" in cause and (context := _remote_contexts(content)):
        return SourceError(
            f"{file}: the JSON-LD context <{context[0]}> is remote, and is not fetched. Put it in the file."
        )
    line = error.lineno or getattr(content, "line", None)
    place = f", line {line}" * bool(line) + f", column {error.offset}" * bool(error.offset)
    return SourceError(f"{file}{place}: {cause.rstrip('.')}.")
