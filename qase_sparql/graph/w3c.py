"""Terms of the W3C's vocabularies, as the store writes them."""

from qase_sparql.store.terms import COMMON_PREFIXES

SKOS = "http://www.w3.org/2004/02/skos/core#"


def rdf(name: str) -> str:
    return f"<{COMMON_PREFIXES['rdf']}{name}>"


def rdfs(name: str) -> str:
    return f"<{COMMON_PREFIXES['rdfs']}{name}>"


def owl(name: str) -> str:
    return f"<{COMMON_PREFIXES['owl']}{name}>"


def skos(name: str) -> str:
    return f"<{SKOS}{name}>"


def is_w3c_schema(term: str) -> bool:
    """Whether it is a term of RDF, RDFS, OWL or XML Schema itself."""
    return term.startswith(tuple(COMMON_PREFIXES.values()), 1)


SUBCLASS, SUBPROPERTY, SAME_AS = rdfs("subClassOf"), rdfs("subPropertyOf"), owl("sameAs")
HIERARCHIES = (SUBCLASS, SUBPROPERTY, skos("broader"), skos("narrower"))
