"""Labels and definitions that stand on a node of their own, as in SKOS-XL."""

import numpy as np

from qase_sparql.arrays import Bools, Ints, matches
from qase_sparql.graph.graph import Graph
from qase_sparql.store.terms import COMMON_PREFIXES

_XL, _SKOS = "http://www.w3.org/2008/05/skos-xl#", "http://www.w3.org/2004/02/skos/core#"
TO_TEXT_NODE = (
    *(f"<{_XL}{name}Label>" for name in ("pref", "alt", "hidden")),
    *(f"<{_SKOS}{name}>" for name in ("definition", "scopeNote", "note")),
)
_TO_TEXT = (f"<{_XL}literalForm>", f"<{COMMON_PREFIXES['rdf']}value>")


def leads_to_text(graph: Graph) -> Bools:
    """For each predicate with links, whether its objects only hold the subject's text."""
    return np.isin(graph.predicates[: graph.link_predicate_count], TO_TEXT_NODE)


def text_predicate(graph: Graph, predicate: str) -> str | None:
    """What leads on to the text, if in this graph the predicate leads to a node of its own."""
    if predicate not in TO_TEXT_NODE or predicate not in graph.link_predicate_ids:
        return None
    return _TO_TEXT[0] if predicate.startswith(_XL, 1) else _TO_TEXT[1]


def own_values(graph: Graph) -> Ints:
    """The triples with a literal, each such node's text being given to the entity that it is about."""
    links = graph.links[leads_to_text(graph)[graph.links[:, 1]]]
    if not len(links):
        return graph.values
    is_text = np.isin(graph.values[:, 1], [graph.predicate_ids.get(iri, -1) for iri in _TO_TEXT])
    texts = graph.values[is_text][np.argsort(graph.values[is_text, 0], kind="stable")]
    rows, places = matches(texts[:, 0], links[:, 2])
    moved = np.column_stack([links[rows, :2], texts[places, 2]])
    return np.concatenate([graph.values[~np.isin(graph.values[:, 0], links[:, 2])], moved])
