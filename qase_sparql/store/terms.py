"""Terms as the store writes them in a row: `<iri>`, `_:label`, `"text"@en`, `12`."""

import json
import re
from collections.abc import Mapping
from urllib.parse import unquote

RDF_TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
COMMON_PREFIXES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}
VOCABULARY_PREFIXES = {
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "dcterms": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "schema": "https://schema.org/",
}
RESTRICTION_FORMS = {
    "some": f"<{COMMON_PREFIXES['owl']}someValuesFrom>",
    "value": f"<{COMMON_PREFIXES['owl']}hasValue>",
}


def is_iri(term: str) -> bool:
    return term.startswith("<") and not term.startswith("<<")


def is_text(term: str) -> bool:
    """Whether the term is a string, with or without a language."""
    return term.startswith('"') and not term.endswith(">")


def lexical_form(term: str) -> str:
    if not term.startswith('"'):
        return term
    return str(json.loads(term[: term.rindex('"') + 1], strict=False))


def quoted(text: str) -> str:
    """The text as a string literal."""
    return json.dumps(text, ensure_ascii=False)


def local_name(term: str) -> str:
    """The last part of an IRI. Of a literal, its text."""
    if not term.startswith("<"):
        return lexical_form(term)
    return unquote(re.split(r"[#/:]", split_form(term)[0][1:-1].rstrip("/#"))[-1])


def split_form(predicate: str) -> tuple[str, str]:
    """The links that stand for restrictions have a predicate such as `<iri> some`: the property, and the form."""
    iri, _, form = predicate.rpartition("> ")
    return (iri + ">", form) if form in RESTRICTION_FORMS else (predicate, "")


def shorten(term: str, prefixes: Mapping[str, str]) -> str:
    """An IRI as a prefixed name, for people to read. Other terms stay as they are."""
    if term.endswith((*RESTRICTION_FORMS, "]")):  # a predicate that a view has made of others
        return re.sub("<[^<>]*>", lambda iri: shorten(iri[0], prefixes), term)
    # Of two names for one namespace, the sources' own is shown.
    fitting = [
        (len(iri), own not in VOCABULARY_PREFIXES, own) for own, iri in prefixes.items() if term.startswith(iri, 1)
    ]
    if not is_iri(term) or not fitting:
        return term
    length, _, prefix = max(fitting)
    return f"{prefix}:{term[length + 1 : -1]}"


def in_full(term: str) -> str:
    """In N-Triples syntax, which has no short form for numbers and booleans."""
    if term[0] in '<_"':
        return term
    kind = "boolean" if term.isalpha() else "double" if "e" in term.lower() else "decimal" if "." in term else "integer"
    return f'"{term}"^^<{COMMON_PREFIXES["xsd"]}{kind}>'


def readable(term: str, prefixes: Mapping[str, str]) -> str:
    """A cell of a result, for people to read."""
    return "1" if term == "1.0" else shorten(term, prefixes) if is_iri(term) else lexical_form(term)


def prefixed(term: str, prefixes: Mapping[str, str]) -> str:
    """As `shorten`, but only where the name can stand in Turtle or in a query as it is."""
    name = shorten(term, prefixes)
    return name if re.fullmatch(r"[A-Za-z0-9_-]*:[A-Za-z0-9_][A-Za-z0-9_-]*", name) else term
