"""The classes that follow from rdfs:domain and rdfs:range, where the data obeys them.

Many graphs declare a domain as a hint, or several as alternatives. Taken at their word, those would make every
mistake a fact. So a declaration gives a class only to an entity that has none, or only more general ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Ints, distinct
from qase_sparql.graph.graph import rows_of
from qase_sparql.graph.w3c import SUBCLASS, owl, rdfs
from qase_sparql.reasoning.axioms import Role, Statement
from qase_sparql.reasoning.closure import Closure, Derivation, Route, Segment
from qase_sparql.reasoning.pairs import Pairs
from qase_sparql.store.terms import COMMON_PREFIXES, RDF_TYPE

_MOST_EXCEPTIONS = 0.05  # of the holders whose classes speak for or against a declaration
_ANY_ENTITY = (owl("Thing"), owl("NamedIndividual"), rdfs("Resource"))


@dataclass(frozen=True)
class Domain:
    """One declaration, beside the data. A range is the domain of the inverse role."""

    statement: Statement
    role: Role
    kind: int
    members: Ints  # the role's holders that are known to have the class
    possible: Ints  # those whose classes leave it open
    exceptions: Ints

    @property
    def is_obeyed(self) -> bool:
        return len(self.exceptions) <= _MOST_EXCEPTIONS * (len(self.members) + len(self.exceptions))

    def derivation(self, closure: Closure) -> Derivation:
        pairs = Pairs.of(self.possible, np.full(len(self.possible), self.kind))
        return Derivation(RDF_TYPE, pairs, Route((Segment(self.role),), (self.statement,)), False, closure.basis)


def declared_domains(closure: Closure) -> Iterator[Domain]:
    """Those of the predicates that are in use."""
    terms = closure.graph.terms
    for predicate, is_inverse in ((rdfs("domain"), False), (rdfs("range"), True)):
        for subject, kind in closure.steps(Role(predicate)).as_list():
            role = Role(terms[subject], is_inverse)
            is_datatype = terms[kind].startswith(COMMON_PREFIXES["xsd"], 1) or terms[kind] == rdfs("Literal")
            if terms[kind].startswith("<") and not is_datatype and len(holders := _holders(closure, role)):
                yield Domain((role.predicate, predicate, terms[kind]), role, kind, *_divided(closure, holders, kind))


def literal_values(closure: Closure, role: Role) -> Iterator[tuple[Role, Ints]]:
    """The triples that give the role a literal which is no category, by the role below it that they use."""
    graph = closure.graph
    for lower in () if role.is_inverse else closure.axioms.below(role):
        if not lower.is_inverse and lower.predicate in graph.predicate_ids:
            yield lower, graph.values[rows_of(graph.values, graph.predicate_ids[lower.predicate])]


def _holders(closure: Closure, role: Role) -> Ints:
    of_values = (closure.same_as.representatives(values[:, 0]) for _, values in literal_values(closure, role))
    holders = distinct(np.concatenate([closure.steps(role).sources, *of_values]))
    return holders[~closure.graph.is_category(holders)]


def _divided(closure: Closure, holders: Ints, kind: int) -> tuple[Ints, Ints, Ints]:
    graph, subclass = closure.graph, Role(SUBCLASS)
    if graph.terms[kind] in _ANY_ENTITY:
        return holders, holders[:0], holders[:0]
    narrower, wider = ([kind, *closure.steps(role).reach(kind)] for role in (subclass.inverse, subclass))
    wider += [graph.term_ids[iri] for iri in _ANY_ENTITY if iri in graph.term_ids]
    classes = Pairs.of(holders, holders).then(closure.steps(Role(RDF_TYPE)))
    is_member = np.isin(holders, classes.sources[np.isin(classes.targets, narrower)])
    has_other_class = np.isin(holders, classes.sources[~np.isin(classes.targets, wider)])
    return holders[is_member], holders[~is_member & ~has_other_class], holders[~is_member & has_other_class]
