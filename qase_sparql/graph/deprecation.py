"""Terms that their curators have retired. No link to or from one is predicted."""

import re

import numpy as np

from qase_sparql.arrays import Bools, Ints
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.w3c import SUBCLASS, owl
from qase_sparql.store.terms import RDF_TYPE, lexical_form, local_name

_OBO = "http://www.geneontology.org/formats/oboInOwl#"
_FLAG = re.compile(r"(?i)(is_?)?(deprecated|obsolete)")  # owl:deprecated, and vocabularies' own copies of it
_RETIRED_CLASSES = (owl("DeprecatedClass"), owl("DeprecatedProperty"), f"<{_OBO}ObsoleteClass>")
# A plain "replaced by" is left out, since it is also said of ships and office holders.
_RETIRED_BY = re.compile(r"(?i)(is[-_]?)?(superseded|revoked|obsoleted|deprecated)[-_]?by")
IS_REPLACED_BY = "<http://purl.org/dc/terms/isReplacedBy>"
_REPLACED_BY = (f"<{_OBO}replacedBy>", "<http://purl.obolibrary.org/obo/IAO_0100001>", IS_REPLACED_BY)


def is_deprecation_flag(predicate: str) -> bool:
    return bool(_FLAG.fullmatch(local_name(predicate)))


def deprecating_triples(graph: Graph) -> Ints:
    """Each says that its subject is deprecated, and some say what replaces it."""
    flags = [number for number, iri in enumerate(graph.predicates) if is_deprecation_flag(iri)]
    flagged = graph.values[np.isin(graph.values[:, 1], flags)]
    is_set = [lexical_form(graph.terms[value]).lower() in ("true", "1") for value in flagged[:, 2].tolist()]
    replaced_by = [
        number
        for number, iri in enumerate(graph.predicates)
        if iri in _REPLACED_BY or _RETIRED_BY.fullmatch(local_name(iri))
    ]
    classes = [graph.term_ids[iri] for iri in _RETIRED_CLASSES if iri in graph.term_ids]
    is_in_class = np.isin(graph.links[:, 1], [graph.predicate_ids.get(iri, -1) for iri in (RDF_TYPE, SUBCLASS)])
    links = graph.links[np.isin(graph.links[:, 1], replaced_by) | is_in_class & np.isin(graph.links[:, 2], classes)]
    return np.concatenate([flagged[np.array(is_set, bool)], links])


def deprecated_terms(graph: Graph) -> Bools:
    """For each entity."""
    return np.bincount(deprecating_triples(graph)[:, 0], minlength=graph.entity_count) > 0
