"""The CNF computation graph: a conjunction of clauses, each a disjunction of possibly negated members.

Terms are SPARQL text: `?x` is a variable, and anything else is an anchor.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Matches = Literal["any", "entailed", "predicted"]  # which links an atom takes


def is_variable(term: str) -> bool:
    return term.startswith("?")


@dataclass(frozen=True)
class Atom:
    """A triple pattern that an entailed or a predicted link may match."""

    subject: str
    predicate: str
    object: str
    matches: Matches = "any"

    @cached_property
    def variables(self) -> frozenset[str]:
        return frozenset(filter(is_variable, (self.subject, self.object)))


@dataclass(frozen=True)
class Lookup:
    """The values that a variable may take: those listed, or else those for which `pattern` is stored."""

    variable: str
    pattern: str = ""
    listed: tuple[str, ...] = ()

    @cached_property
    def variables(self) -> frozenset[str]:
        return frozenset([self.variable])


@dataclass(frozen=True)
class Slot:
    """Where the search's solutions stand in the rest: those that took the marked arm, or all."""

    marker: str | None
    variables: tuple[str, ...]


@dataclass(frozen=True)
class Rest:
    """The part of a group that the store evaluates, once the slots are filled."""

    pieces: tuple[str | Slot, ...]
    variables: frozenset[str]  # those that its text mentions, and its markers

    @cached_property
    def is_empty(self) -> bool:
        return all(isinstance(piece, Slot) for piece in self.pieces)


@dataclass(frozen=True)
class Member:
    """One alternative in a clause: a link, a look-up in the store, or a nested graph."""

    body: Atom | Lookup | CnfGraph
    negated: bool = False

    @cached_property
    def variables(self) -> frozenset[str]:
        """Those that it has in common with its surroundings. A negated graph's others are its own."""
        if self.negated and isinstance(self.body, CnfGraph):
            return frozenset(self.body.given)
        return self.body.variables


Clause = tuple[Member, ...]


@dataclass(frozen=True)
class CnfGraph:
    """A group as clauses that must all hold, with the rest that the store evaluates."""

    clauses: tuple[Clause, ...]
    rest: Rest
    certain: frozenset[str]  # bound in each of its solutions
    given: tuple[str, ...] = ()  # bound before it is searched
    marker: str | None = None  # set in the solutions that take this arm of a union

    @cached_property
    def variables(self) -> frozenset[str]:
        return frozenset().union(*(member.variables for clause in self.clauses for member in clause))

    def with_terms(self, changed: Callable[[str], str]) -> CnfGraph:
        """With the text of its atoms and lookups changed. The rest stays as it is."""

        def body_of(old: Atom | Lookup | CnfGraph) -> Atom | Lookup | CnfGraph:
            if isinstance(old, Atom):
                return Atom(changed(old.subject), old.predicate, changed(old.object), old.matches)
            if isinstance(old, Lookup):
                return Lookup(old.variable, changed(old.pattern), tuple(map(changed, old.listed)))
            return old.with_terms(changed)

        clauses = [tuple([Member(body_of(each.body), each.negated) for each in clause]) for clause in self.clauses]
        return CnfGraph(tuple(clauses), self.rest, self.certain, self.given, self.marker)

    def leaves(self, negated_too: bool = False) -> Iterator[Atom | Lookup]:
        for member in (member for clause in self.clauses for member in clause):
            if negated_too or not member.negated:
                yield from (member.body.leaves(negated_too) if isinstance(member.body, CnfGraph) else [member.body])

    @cached_property
    def atoms(self) -> tuple[Atom, ...]:
        """Those that are not negated, at any depth."""
        return tuple(leaf for leaf in self.leaves() if isinstance(leaf, Atom))
