"""What owlrl, an independent reasoner, entails by the rules that we cover."""

import owlrl
import rdflib
from rdflib import OWL, RDF, RDFS, SKOS

# Written from the SKOS Reference, and not from our own list.
SKOS_AXIOMS = """
    @prefix : <http://www.w3.org/2004/02/skos/core#> .
    @prefix owl: <http://www.w3.org/2002/07/owl#> .
    @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
    :topConceptOf rdfs:subPropertyOf :inScheme ; owl:inverseOf :hasTopConcept .
    :broaderTransitive a owl:TransitiveProperty ; rdfs:subPropertyOf :semanticRelation .
    :narrowerTransitive a owl:TransitiveProperty ; rdfs:subPropertyOf :semanticRelation ;
        owl:inverseOf :broaderTransitive .
    :broader rdfs:subPropertyOf :broaderTransitive .
    :narrower rdfs:subPropertyOf :narrowerTransitive ; owl:inverseOf :broader .
    :related a owl:SymmetricProperty ; rdfs:subPropertyOf :semanticRelation .
    :mappingRelation rdfs:subPropertyOf :semanticRelation .
    :broadMatch rdfs:subPropertyOf :mappingRelation, :broader .
    :narrowMatch rdfs:subPropertyOf :mappingRelation, :narrower ; owl:inverseOf :broadMatch .
    :relatedMatch a owl:SymmetricProperty ; rdfs:subPropertyOf :mappingRelation, :related .
    :closeMatch a owl:SymmetricProperty ; rdfs:subPropertyOf :mappingRelation .
    :exactMatch a owl:SymmetricProperty, owl:TransitiveProperty ; rdfs:subPropertyOf :closeMatch .
"""
# Domains are applied only where the data obeys them, and class expressions are not covered.
NOT_COVERED = {RDFS.domain, RDFS.range, OWL.onProperty, OWL.unionOf, OWL.intersectionOf, OWL.oneOf, OWL.disjointWith}
TRUE_OF_ANYTHING = {OWL.sameAs, RDFS.subClassOf, RDFS.subPropertyOf, OWL.equivalentClass, OWL.equivalentProperty}


def with_skos(graph, domains=()):
    """`domains` are the declarations of a domain or a range that are to be applied."""
    given = rdflib.Graph().parse(data=SKOS_AXIOMS)
    for subject, predicate, value in graph:
        if predicate not in NOT_COVERED or (subject, predicate, value) in domains:
            given.add((subject, predicate, rdflib.BNode() if isinstance(value, rdflib.Literal) else value))
    return given


def comparable(triples, graph):
    """The new links between the graph's own IRIs, less those that say nothing, such as that all is an owl:Thing."""
    known = {term for triple in graph for term in (triple[0], triple[2]) if isinstance(term, rdflib.URIRef)}
    known -= {OWL.Thing, OWL.Nothing}
    return {
        (subject, predicate, value)
        for subject, predicate, value in triples
        if subject in known
        and value in known
        and (subject, predicate, value) not in graph
        and not (subject == value and predicate in TRUE_OF_ANYTHING)
        and predicate not in (RDFS.domain, RDFS.range)
        and not (
            str(subject).startswith((str(RDF), str(RDFS), str(OWL), str(SKOS))) and value.startswith("http://www.w3")
        )
    }


def entailed_by_owlrl(graph, domains=()):
    closed = with_skos(graph, domains)
    owlrl.DeductiveClosure(owlrl.OWLRL_Semantics, axiomatic_triples=False, datatype_axioms=False).expand(closed)
    return comparable(closed, graph)


def entailed_rows(engine, predicates):
    for predicate in predicates:
        rows = engine.query(f"SELECT ?s ?o {{ ?s <{predicate}> ?o }}", mode="certain")
        yield from ((row.s, predicate, row.o) for row in rows if str(row.qase_source) == "entailed")
