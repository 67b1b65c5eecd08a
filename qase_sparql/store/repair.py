"""Invalid IRIs, which published files do contain, made valid by percent-encoding.

Left as they are, they could not be named in a query, and would break the parsers of our clients.
"""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

import pyoxigraph as ox

_FORBIDDEN = re.compile(r'%(?![0-9A-Fa-f]{2})|[\x00-\x20<>"{}|\\^`\[\]\x7f-\x9f\ue000-\uf8ff\ufff0-\uffff]')


def valid_iri(iri: str) -> ox.NamedNode:
    try:
        return ox.NamedNode(iri)
    except ValueError:
        start, mark, fragment = _FORBIDDEN.sub(lambda found: quote(found[0]), iri).partition("#")
    try:
        return ox.NamedNode(start + mark + fragment.replace("#", "%23"))
    except ValueError as error:
        raise ValueError(f"<{iri}> is not a valid IRI ({error})") from None


def repaired(quads: Iterable[ox.Quad], changes: dict[str, str]) -> Iterator[ox.Quad]:
    """Leniently parsed quads made valid. `changes` collects each IRI that had to change."""

    def node(term: ox.NamedNode) -> ox.NamedNode:
        valid = valid_iri(term.value)
        if valid != term:
            changes[term.value] = valid.value
        return valid

    for quad in quads:
        subject, value, graph = quad.subject, quad.object, quad.graph_name
        if isinstance(value, ox.NamedNode):
            value = node(value)
        elif isinstance(value, ox.Literal) and value.language:
            try:
                ox.Literal("", language=value.language)
            except ValueError:
                raise ValueError(f"{value} has an invalid language tag") from None
        elif isinstance(value, ox.Literal):
            value = ox.Literal(value.value, datatype=node(value.datatype))
        yield ox.Quad(
            node(subject) if isinstance(subject, ox.NamedNode) else subject,
            node(quad.predicate),
            value,
            node(graph) if isinstance(graph, ox.NamedNode) else graph,
        )
