"""Terms that their curators have retired. No link to or from one is predicted."""

import re

import numpy as np

from qase_sparql.arrays import Bools
from qase_sparql.graph.graph import Graph
from qase_sparql.store.terms import COMMON_PREFIXES, lexical_form, local_name

_OWL, _OBO = COMMON_PREFIXES["owl"], "http://www.geneontology.org/formats/oboInOwl#"
_FLAG = re.compile(r"(?i)(is_?)?(deprecated|obsolete)")  # owl:deprecated, and vocabularies' own copies of it
_RETIRED_CLASSES = (f"<{_OWL}DeprecatedClass>", f"<{_OWL}DeprecatedProperty>", f"<{_OBO}ObsoleteClass>")
# A plain "replaced by" is left out, since it is also said of ships and office holders.
_RETIRED_BY = re.compile(r"(?i)(is[-_]?)?(superseded|revoked|obsoleted|deprecated)[-_]?by")
_REPLACED_BY = (
    f"<{_OBO}replacedBy>",
    "<http://purl.obolibrary.org/obo/IAO_0100001>",
    "<http://purl.org/dc/terms/isReplacedBy>",
)


def deprecated_terms(graph: Graph) -> Bools:
    """For each entity."""
    is_deprecated = np.zeros(graph.entity_count, dtype=bool)
    flags = [number for number, iri in enumerate(graph.predicates) if _FLAG.fullmatch(local_name(iri))]
    for subject, _, value in graph.values[np.isin(graph.values[:, 1], flags)].tolist():
        is_deprecated[subject] |= lexical_form(graph.terms[value]).lower() in ("true", "1")
    subjects, predicates, objects = graph.links.T
    replaced_by = [
        number
        for number, iri in enumerate(graph.predicates)
        if iri in _REPLACED_BY or _RETIRED_BY.fullmatch(local_name(iri))
    ]
    classes = [graph.term_ids[iri] for iri in _RETIRED_CLASSES if iri in graph.term_ids]
    is_deprecated[subjects[np.isin(predicates, replaced_by) | np.isin(objects, classes)]] = True
    return is_deprecated
