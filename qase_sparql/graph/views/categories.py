"""Literals that are used as categories, such as a status, a platform or a language code."""

import re
from collections.abc import Sequence

import numpy as np

from qase_sparql.arrays import Bools, Ints
from qase_sparql.graph.deprecation import is_deprecation_flag
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.labels import is_naming
from qase_sparql.graph.w3c import is_w3c_schema
from qase_sparql.store.terms import lexical_form

_FEWEST_USES, _USES_A_VALUE = 20, 3  # fewer show no fixed set of values
_NEARLY_ALL = 0.9  # of a predicate's values must look like categories
_LONGEST, _MOST_WORDS = 80, 6
_TEXTUAL_TYPES = re.compile(r"#(string|normalizedString|token|language|Name|NCName|NMTOKEN|anyURI|boolean)>$")
_MEASURE = re.compile(r"[\W\d]*\d[\W\d]*[^\W\d]{0,3}\W*|\d{4}-\d\d-\d\d.*")  # a number, with a unit at most, or a date


def category_predicates(graph: Graph, triples: Ints, predicates: Sequence[str]) -> list[str]:
    """Those that use a few short words again and again."""
    triples, found = triples[triples[:, 0] < graph.named_count], []
    values, sizes = triples[triples[:, 2] >= graph.entity_count], np.bincount(triples[:, 1])
    for number in np.flatnonzero(np.bincount(values[:, 1]) >= _FEWEST_USES).tolist():
        literals, uses = np.unique(values[values[:, 1] == number, 2], return_counts=True)
        iri = predicates[number]
        is_reserved = is_naming(iri) or is_deprecation_flag(iri) or is_w3c_schema(iri)
        if uses.sum() >= _USES_A_VALUE * len(literals) and not is_reserved:
            found += [iri] * bool(uses[look_like_categories(graph, literals)].sum() >= _NEARLY_ALL * sizes[number])
    return found


def has_categories(graph: Graph) -> Bools:
    """For each predicate with links."""
    return np.array([iri in graph.views.categories for iri in graph.link_predicate_ids], bool)


def look_like_categories(graph: Graph, literals: Ints) -> Bools:
    return np.array([_looks_like_category(graph.terms[literal]) for literal in literals.tolist()], bool)


def _looks_like_category(term: str) -> bool:
    if not term.startswith('"'):
        return term in ("true", "false")
    datatype = term[term.rindex('"') + 3 :] if term.endswith(">") else ""
    if datatype and is_w3c_schema(datatype) and not _TEXTUAL_TYPES.search(datatype):
        return False
    text = lexical_form(term)
    is_short = len(text) <= _LONGEST and len(text.split()) <= _MOST_WORDS
    return is_short and any(map(str.isalpha, text)) and not _MEASURE.fullmatch(text)
