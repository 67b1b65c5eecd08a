"""Reading the axioms that a graph declares."""

from collections.abc import Iterator

import numpy as np

from qase_sparql.graph.w3c import SAME_AS, SUBPROPERTY, owl, rdf
from qase_sparql.reasoning.axioms import (
    BUILT_IN,
    INVERSE_OF,
    SYMMETRIC,
    TRANSITIVE,
    Axioms,
    Chain,
    Role,
    Statement,
    inclusions_of,
)
from qase_sparql.reasoning.closure import Closure
from qase_sparql.store.terms import RDF_TYPE


def declared_axioms(closure: Closure) -> Axioms:
    """With the built-in ones. A declaration counts whether it is stored or entailed."""
    terms = closure.graph.terms
    statements: list[Statement] = [(terms[each], RDF_TYPE, SYMMETRIC) for each in closure.members(SYMMETRIC).tolist()]
    for predicate in (owl("equivalentProperty"), INVERSE_OF, SUBPROPERTY):
        # The stored ones come first, so that a proof cites an axiom as it was written.
        pairs = closure.stored(Role(predicate)).as_list() + closure.steps(Role(predicate)).as_list()
        statements += [(terms[subject], predicate, terms[value]) for subject, value in dict.fromkeys(pairs)]
    chains = [
        Chain(tuple(terms[each] for each in items), terms[head])
        for head, cell in closure.steps(Role(owl("propertyChainAxiom"))).as_list()
        if (items := list_items(closure, cell))
    ]
    transitive = BUILT_IN.transitive.union(terms[each] for each in closure.members(TRANSITIVE).tolist())
    axioms = Axioms((*inclusions_of(statements), *BUILT_IN.inclusions), transitive, tuple(chains))
    same = inclusions_of(_same_predicates(closure, axioms))
    return Axioms((*axioms.inclusions, *same), transitive, axioms.chains)


def list_items(closure: Closure, cell: int) -> list[int]:
    """Of the RDF list that starts at this cell; none if it is not a whole list."""
    firsts, rests = (closure.stored(Role(rdf(name))).successors for name in ("first", "rest"))
    items: dict[int, int] = {}
    while cell in firsts and cell in rests and cell not in items:
        items[cell], cell = firsts[cell][0], rests[cell][0]
    return list(items.values()) if closure.graph.terms[cell] == rdf("nil") else []


def _same_predicates(closure: Closure, axioms: Axioms) -> Iterator[Statement]:
    if not closure.same_as:
        return
    graph, stated, representatives = closure.graph, closure.same_as.stated, closure.same_as.representatives
    named = [graph.term_ids[iri] for iri in axioms.predicates.union(graph.predicates) if iri in graph.term_ids]
    is_about_predicates = np.isin(representatives(stated.sources), representatives(np.array(named, np.int64)))
    for subject, value in stated.only(is_about_predicates & (stated.sources < stated.targets)).as_list():
        yield graph.terms[subject], SAME_AS, graph.terms[value]
