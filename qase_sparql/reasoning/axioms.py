"""The axioms that the reasoner applies: those of RDFS, OWL and SKOS themselves, and room for a graph's own.

A *role* is a predicate with a direction, known by its IRI, since an axiom may name one that no triple uses.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from qase_sparql.graph.w3c import SAME_AS, SUBCLASS, SUBPROPERTY, owl, skos
from qase_sparql.store.terms import RDF_TYPE

# An axiom as it is shown: terms, and words between them.
Statement = tuple[str, ...]
EQUIVALENCES = {owl("equivalentClass"): SUBCLASS, owl("equivalentProperty"): SUBPROPERTY}
TRANSITIVE, SYMMETRIC, INVERSE_OF = owl("TransitiveProperty"), owl("SymmetricProperty"), owl("inverseOf")


class Role(NamedTuple):
    """A predicate, read from subject to object or back."""

    predicate: str
    is_inverse: bool = False

    @property
    def inverse(self) -> Role:
        return Role(self.predicate, not self.is_inverse)


class Inclusion(NamedTuple):
    """Each link of the lower role is one of the upper."""

    lower: Role
    upper: Role
    statement: Statement


class Chain(NamedTuple):
    """A path along these predicates is a link of the head."""

    predicates: tuple[str, ...]
    head: str

    @property
    def statement(self) -> Statement:
        return self.head, owl("propertyChainAxiom"), "(", *self.predicates, ")"


@dataclass(frozen=True)
class Axioms:
    """Those that relate predicates. A subclass axiom is a link, which the reasoner follows like any other."""

    inclusions: tuple[Inclusion, ...]
    transitive: frozenset[str]
    chains: tuple[Chain, ...] = ()

    @cached_property
    def _just_below(self) -> dict[Role, list[Inclusion]]:
        found = defaultdict[Role, list[Inclusion]](list)
        for each in self.inclusions:
            found[each.upper].append(each)
            found[each.upper.inverse].append(Inclusion(each.lower.inverse, each.upper.inverse, each.statement))
        return dict(found)

    def below(self, role: Role) -> dict[Role, Inclusion | None]:
        """The roles whose links are this one's too, nearest first, each with its first inclusion on the way up."""
        found: dict[Role, Inclusion | None] = {role: None}
        queue = [role]
        for upper in queue:  # the list grows as it is read
            for each in self._just_below.get(upper, ()):
                if each.lower not in found:
                    found[each.lower] = each
                    queue.append(each.lower)
        return found

    def statements_between(self, lower: Role, upper: Role) -> Iterator[Statement]:
        below = self.below(upper)
        while step := below[lower]:
            yield step.statement
            lower = step.upper

    @cached_property
    def predicates(self) -> set[str]:
        named = {role.predicate for each in self.inclusions for role in (each.lower, each.upper)}
        return named.union(self.transitive, *((each.head, *each.predicates) for each in self.chains))


def inclusions_of(statements: Iterable[Statement]) -> Iterator[Inclusion]:
    """From triples that declare a subproperty, an equivalent or the same property, an inverse or a symmetry."""
    for statement in statements:
        subject, predicate, value = statement
        lower = Role(subject)
        upper = lower.inverse if value == SYMMETRIC else Role(value, predicate == INVERSE_OF)
        yield Inclusion(lower, upper, statement)
        if predicate not in (SUBPROPERTY, RDF_TYPE):
            yield Inclusion(upper, lower, statement)


def _built_in() -> Iterator[Statement]:
    for equivalence, hierarchy in EQUIVALENCES.items():
        yield from ((equivalence, SUBPROPERTY, hierarchy), (equivalence, RDF_TYPE, SYMMETRIC))
    yield SAME_AS, RDF_TYPE, SYMMETRIC
    for name in ("related", "relatedMatch", "closeMatch", "exactMatch"):
        yield skos(name), RDF_TYPE, SYMMETRIC
    inverses = {
        "broader": "narrower",
        "broaderTransitive": "narrowerTransitive",
        "broadMatch": "narrowMatch",
        "topConceptOf": "hasTopConcept",
    }
    yield from ((skos(name), INVERSE_OF, skos(other)) for name, other in inverses.items())
    subproperties = {
        "broaderTransitive": "broader",
        "narrowerTransitive": "narrower",
        "broader": "broadMatch",
        "narrower": "narrowMatch",
        "related": "relatedMatch",
        "closeMatch": "exactMatch",
        "inScheme": "topConceptOf",
        "mappingRelation": "closeMatch broadMatch narrowMatch relatedMatch",
        "semanticRelation": "broaderTransitive narrowerTransitive related mappingRelation",
    }
    for upper, lowers in subproperties.items():
        yield from ((skos(lower), SUBPROPERTY, skos(upper)) for lower in lowers.split())


BUILT_IN = Axioms(
    tuple(inclusions_of(_built_in())),
    frozenset([SUBCLASS, SUBPROPERTY, *map(skos, ("broaderTransitive", "narrowerTransitive", "exactMatch"))]),
)
