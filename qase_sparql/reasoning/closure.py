"""All the links of a role, worked out only for the sources that are asked about.

A role's *steps* are the stored links of the roles below it. Its links lie along a few *routes*, such as "one step of
rdf:type, then steps of rdfs:subClassOf". Nothing holds a transitive closure, so a deep hierarchy takes no more memory.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from qase_sparql.arrays import Ints, distinct
from qase_sparql.graph.graph import Graph, rows_of
from qase_sparql.graph.w3c import SUBCLASS
from qase_sparql.reasoning.axioms import EQUIVALENCES, TRANSITIVE, Axioms, Role, Statement
from qase_sparql.reasoning.pairs import NO_LIMIT, NO_PAIRS, Pairs
from qase_sparql.reasoning.same_as import SameAs
from qase_sparql.store.terms import RDF_TYPE, split_form


class Segment(NamedTuple):
    """Steps of one role: one, one or more, any number, or one or more that lie on a cycle."""

    role: Role
    repeat: Literal["once", "plus", "star", "cycle"] = "once"


class Route(NamedTuple):
    """Segments that, one after another, make a link of some role, as these axioms say."""

    segments: tuple[Segment, ...]
    statements: tuple[Statement, ...] = ()

    @property
    def inverse(self) -> Route:
        return Route(tuple(Segment(role.inverse, repeat) for role, repeat in reversed(self.segments)), self.statements)


@dataclass(frozen=True, eq=False)
class Derivation:
    """Links that no route gives, and that are therefore held: those of a property chain, a domain or a range."""

    predicate: str
    pairs: Pairs
    route: Route  # which leads away from each pair's source
    ends_at_target: bool  # as a chain's route does
    basis: Basis  # in which that route runs


@dataclass(frozen=True, eq=False)
class Basis:
    """What the reasoner has found so far, beside the stored links."""

    axioms: Axioms
    same_as: SameAs
    derivations: tuple[Derivation, ...] = ()


class Closure:
    """Safe to share between threads: what it keeps can always be worked out again."""

    def __init__(self, graph: Graph, basis: Basis) -> None:
        self.graph, self.basis, self.axioms, self.same_as = graph, basis, basis.axioms, basis.same_as
        self._stored: dict[str, Pairs] = {}
        self._steps: dict[Role, Pairs] = {}
        self._routes: dict[Role, list[Route]] = {}

    def stored(self, role: Role) -> Pairs:
        if (number := self.graph.link_predicate_ids.get(role.predicate)) is None:
            return NO_PAIRS
        if role.predicate not in self._stored:
            subjects, _, objects = self.graph.stored_links[rows_of(self.graph.stored_links, number)].T
            self._stored[role.predicate] = Pairs.of(subjects, objects)
        return self._stored[role.predicate].reversed if role.is_inverse else self._stored[role.predicate]

    def held(self, role: Role) -> Iterator[tuple[Role, Pairs, Derivation | None]]:
        """The stored links of each role below it, and then the derived ones in the order in which they were found."""
        below = self.axioms.below(role)
        yield from ((lower, pairs, None) for lower in below if len(pairs := self.stored(lower)))
        for each in self.basis.derivations:
            for lower in (Role(each.predicate), Role(each.predicate, True)):
                if lower in below:
                    yield lower, each.pairs.reversed if lower.is_inverse else each.pairs, each

    def steps(self, role: Role) -> Pairs:
        """Between the representatives of their ends."""
        if role.is_inverse:
            return self.steps(role.inverse).reversed
        if role not in self._steps:
            pairs = self.same_as.merged(Pairs.union(pairs for _, pairs, _ in self.held(role)))
            is_literal = self.graph.is_category(pairs.sources)  # as the inverse of a link to a category would have it
            self._steps[role] = pairs.only(~is_literal) if is_literal.any() else pairs
        return self._steps[role]

    def steps_of(self, segment: Segment) -> Pairs:
        return self.steps(segment.role).on_cycles if segment.repeat == "cycle" else self.steps(segment.role)

    def routes(self, role: Role) -> list[Route]:
        """Those that have steps to take, the simplest first."""
        if role not in self._routes:
            found, closed = [Route((Segment(role),))], set[Role]()
            for lower in self.axioms.below(role):
                own = list(_meanings(lower.predicate))
                if lower.predicate in self.axioms.transitive and lower not in closed:
                    closed.update(self.axioms.below(lower))
                    transitivity = (lower.predicate, RDF_TYPE, TRANSITIVE)
                    own.append(Route((Segment(Role(lower.predicate), "plus"),), (transitivity,)))
                for route in own:
                    route = route._replace(statements=(*route.statements, *self.axioms.statements_between(lower, role)))
                    found.append(route.inverse if lower.is_inverse else route)
            self._routes[role] = [route for route in found if self._has_steps(route)]
        return self._routes[role]

    def _has_steps(self, route: Route) -> bool:
        return all(len(self.steps_of(each)) for each in route.segments if each.repeat != "star")

    def starts(self, routes: Iterable[Route]) -> Ints:
        """The representatives at which one of the routes may start."""
        parts = [np.empty(0, np.int64)]
        for route in routes:
            last = next(place for place, each in enumerate(route.segments) if each.repeat != "star")
            parts += [self.steps_of(segment).sources for segment in route.segments[: last + 1]]
        return distinct(np.concatenate(parts))

    def along(self, sources: Ints, routes: Iterable[Route], most: int = NO_LIMIT) -> Pairs:
        """Each source with the representatives that the routes lead to. No step makes more pairs than `most`."""
        starts, found = Pairs.of(sources, self.same_as.representatives(sources)), []
        for route in routes:
            pairs = starts
            for segment in route.segments:
                steps = self.steps_of(segment)
                if segment.repeat != "once":
                    steps = steps.closure_from(distinct(pairs.targets), most)
                further = pairs.then(steps, most)
                pairs = Pairs.union([pairs, further]) if segment.repeat == "star" else further
            found.append(pairs)
        return Pairs.union(found)

    def links_from(self, sources: Ints, role: Role, most: int = NO_LIMIT) -> Pairs:
        """Stored and entailed."""
        return self.same_as.with_members(self.along(sources, self.routes(role), most), most)

    def members(self, kind: str) -> Ints:
        """Of the class with this IRI."""
        if (number := self.graph.term_ids.get(kind)) is None:
            return np.empty(0, np.int64)
        return self.links_from(np.array([number]), Role(RDF_TYPE, True)).targets


def _meanings(predicate: str) -> Iterator[Route]:
    """The routes that RDFS and OWL give a predicate."""
    own, subclass, by_subclass = Segment(Role(predicate)), Role(SUBCLASS), (("the meaning of", SUBCLASS),)
    if predicate == RDF_TYPE:
        yield Route((own, Segment(subclass, "plus")), by_subclass)
    if hierarchy := EQUIVALENCES.get(predicate):
        yield Route((Segment(Role(hierarchy), "cycle"),), (("the meaning of", predicate),))
    if form := split_form(predicate)[1]:
        upwards = Segment(subclass, "star")
        yield Route((upwards, own, upwards) if form == "some" else (upwards, own), by_subclass)
