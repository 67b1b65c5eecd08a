"""Applying the axioms until nothing new follows. Entailed links may declare axioms, join terms or feed a chain."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from qase_sparql.arrays import distinct
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.w3c import SAME_AS
from qase_sparql.reasoning.axioms import BUILT_IN, Chain, Role, Statement
from qase_sparql.reasoning.closure import Basis, Closure, Derivation, Route
from qase_sparql.reasoning.declarations import declared_axioms
from qase_sparql.reasoning.domains import Domain, declared_domains
from qase_sparql.reasoning.pairs import NO_PAIRS, Pairs, TooManyPairsError
from qase_sparql.reasoning.same_as import SameAs

_MOST_PAIRS, _MOST_ROUTES = 5_000_000, 1000  # of one chain


@dataclass(frozen=True)
class Fixpoint:
    """The closure under all the axioms, and those that were not applied in full."""

    closure: Closure
    domains: list[Domain]
    cut_chains: set[Statement]

    @classmethod
    def of(cls, graph: Graph) -> Fixpoint:
        cut: set[Statement] = set()
        closure = _settled(Closure(graph, Basis(BUILT_IN, SameAs(NO_PAIRS, len(graph.terms)))), cut)
        # Whether the data obeys a domain is judged once, so that one domain cannot speak for another.
        domains = list(declared_domains(closure))
        if classes := [each.derivation(closure) for each in domains if each.is_obeyed and len(each.possible)]:
            closure = _settled(_with(closure, classes), cut)
        return cls(closure, domains, cut)

    @property
    def disobeyed_domains(self) -> list[Domain]:
        return [each for each in self.domains if not each.is_obeyed]


def _with(closure: Closure, derivations: list[Derivation]) -> Closure:
    return Closure(closure.graph, replace(closure.basis, derivations=(*closure.basis.derivations, *derivations)))


def _settled(closure: Closure, cut: set[Statement]) -> Closure:
    graph = closure.graph
    while True:
        same = Pairs.union(pairs for _, pairs, _ in closure.held(Role(SAME_AS)))
        same = same.only(~graph.is_category(same.sources) & ~graph.is_category(same.targets))
        if len(same) > len(closure.same_as.stated):
            closure = Closure(graph, replace(closure.basis, same_as=SameAs(same, len(graph.terms))))
        elif (axioms := declared_axioms(closure)) != closure.axioms:
            closure = Closure(graph, replace(closure.basis, axioms=axioms))
        elif found := [new for chain in axioms.chains for new in _derived(closure, chain, cut)]:
            closure = _with(closure, found)
        else:
            return closure


def _derived(closure: Closure, chain: Chain, cut: set[Statement]) -> Iterator[Derivation]:
    """The chain's links that are not yet among its head's steps, nor in their transitive closure."""
    own = [route for route in closure.routes(Role(chain.head)) if len(route.segments) == 1]
    choices = [_widest(closure, Role(predicate)) for predicate in chain.predicates]
    if math.prod(map(len, choices)) > _MOST_ROUTES:
        cut.add(chain.statement)
    for route in () if chain.statement in cut else (_joined(chain, parts) for parts in product(*choices)):
        starts = closure.starts([route])
        try:
            pairs = closure.along(starts[~closure.graph.is_category(starts)], [route], _MOST_PAIRS)
            pairs = pairs.without(closure.along(distinct(pairs.sources), own, _MOST_PAIRS))
        except TooManyPairsError:
            cut.add(chain.statement)
            return
        if len(pairs):
            yield Derivation(chain.head, pairs, route, True, closure.basis)


def _widest(closure: Closure, role: Role) -> list[Route]:
    """A transitive role's single steps need no route of their own."""
    return closure.routes(role)[role.predicate in closure.axioms.transitive :]


def _joined(chain: Chain, parts: Sequence[Route]) -> Route:
    segments = [segment for part in parts for segment in part.segments]
    # A chain that only extends its own head runs to its end in one round, and not in one for each step.
    if len(segments) == len(chain.predicates) == 2 and chain.head in chain.predicates:
        other = 1 - chain.predicates.index(chain.head)
        if segments[other].repeat == "once":
            segments[other] = segments[other]._replace(repeat="plus")
    return Route(tuple(segments), (chain.statement, *(each for part in parts for each in part.statements)))
