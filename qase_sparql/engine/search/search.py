"""CQD-A's search: one algorithm for every shape of query.

A table of partial solutions is joined with one clause after another, the cheapest first. Rows below the
threshold are dropped, and variables that nothing needs any more are projected out, keeping the best row.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from qase_grammar.cnf import Atom, Clause, CnfGraph, Lookup, Matches, Member
from qase_sparql.arrays import Bools, Floats, Ints, find, or_zero, run_starts
from qase_sparql.deadline import Deadline
from qase_sparql.engine.search.joins import Joiner
from qase_sparql.engine.state.bindings import NONE, Bindings
from qase_sparql.engine.state.link_index import LinkIndex

# Past this many rows, it is cheaper to start from the few predicted links than from the anchors.
_ROWS_FROM_ANCHORS = 20_000
_BROAD_LOOKUP = 1_000


class StoredFacts(Protocol):
    """What the search asks of the store."""

    def allowed(self, lookup: Lookup) -> Ints:
        """The lookup's terms, sorted."""

    def confirms(self, graph: CnfGraph, solutions: Bindings) -> Bools:
        """Which solutions pass the graph's rest."""


class Search:
    """CQD-A's search: it joins the clauses of a CNF graph one after another."""

    def __init__(self, links: LinkIndex, facts: StoredFacts, threshold: float, deadline: Deadline, ranks: bool) -> None:
        """With `ranks`, links beyond the model's table are scored too."""
        self._links, self._facts, self._deadline = links, facts, deadline
        self._settings = links.model.search
        self._joiner = Joiner(links, threshold, ranks)

    @property
    def was_cut(self) -> bool:
        """Whether the budget made it drop rows."""
        return self._joiner.was_cut

    @property
    def passed_budget(self) -> bool:
        """Whether it dropped rows that links of the table gave, rather than only the tail of a ranking."""
        return self._joiner.passed_budget

    def solutions(self, graph: CnfGraph, live: frozenset[str], seed: Bindings, using: Matches) -> Bindings:
        """The best derivation for each binding of the live variables, where that uses such a link."""
        joiner = self._joiner
        if joiner.ranks:
            tables = self._solve(graph, [seed], live, frozenset())
        else:
            joiner.limit_strictly(min(_ROWS_FROM_ANCHORS + 20 * len(seed), self._settings.budget))
            tables = self._solve(graph, [seed], live, frozenset())
            if joiner.was_cut:
                joiner.reset()
                pivoted = (self._solve(pivot, [seed], live, frozenset()) for pivot in _pivots(graph, using))
                tables = self._merged([table for found in pivoted for table in found], live, frozenset())
        table = Bindings.stack(tables)
        if not table.assumed.size:
            return table.take(slice(0))
        is_used = table.assumed < NONE if using == "entailed" else table.assumed > NONE
        return table.take(np.asarray(is_used.any(axis=1)))

    def narrowed(self, conditions: CnfGraph, live: frozenset[str], table: Bindings) -> Bindings:
        """Solutions from elsewhere, after a graph of lookups and negations."""
        self._deadline.check()
        return Bindings.stack(self._solve(conditions, [table], live, frozenset()))

    def _solve(
        self, graph: CnfGraph, tables: list[Bindings], live: frozenset[str], later: frozenset[str]
    ) -> list[Bindings]:
        """`later` are the predicates of the atoms that are still to come after this graph."""
        if graph.marker:
            tables = [table.with_column(graph.marker, np.zeros(len(table), np.int64)) for table in tables]
        remaining = list(graph.clauses)
        while remaining and tables:
            self._deadline.check()
            clause = remaining[0]
            if len(remaining) > 1:
                clause = min(remaining, key=lambda clause: self._priority(clause, tables, live))
            remaining.remove(clause)
            members = [member for other in remaining for member in other]
            needed = live.union(*(member.variables for member in members))
            reusable = later.union(atom.predicate for member in members for atom in _atoms(member))
            arms = [
                [found for table in tables for found in self._apply(member, table, needed, reusable)]
                for member in clause
            ]
            if len(arms) > 1 and self._settings.disjunction == "noisy-or":
                tables = self._either([self._merged(arm, needed, frozenset()) for arm in arms])
            else:
                tables = self._merged([table for arm in arms for table in arm], needed, reusable)
        return tables

    def _apply(
        self, member: Member, table: Bindings, needed: frozenset[str], reusable: frozenset[str]
    ) -> list[Bindings]:
        body = member.body
        if isinstance(body, Atom):
            return [self._joiner.join_atom(table, body, needed)]
        if isinstance(body, Lookup):
            return [self._joiner.join_terms(table, body.variable, self._facts.allowed(body), member.negated)]
        if member.negated:
            return [self._joiner.discount(table, self._settings.negate(self._best_matches(body, table)))]
        return self._solve(body, [table], needed, reusable)

    def _priority(self, clause: Clause, tables: Sequence[Bindings], live: frozenset[str]) -> tuple[float, ...]:
        """The lowest goes first."""
        each = [self._member_priority(member, table, live) for member in clause for table in tables]
        *ranks, sizes = zip(*each, strict=True)
        return (*map(max, ranks), sum(sizes))

    def _member_priority(self, member: Member, table: Bindings, live: frozenset[str]) -> tuple[float, ...]:
        body, unbound = member.body, member.variables - table.columns.keys()
        if member.negated:
            return (math.inf,) * 4 if unbound else (0, 0, 0, len(table))
        if isinstance(body, CnfGraph):
            firsts = (self._priority(clause, [table], live) for clause in body.clauses)
            return min(firsts, default=(0, 0, 0, len(table)))
        if isinstance(body, Atom):
            size, is_broad = self._joiner.size_of(table, body), len(unbound) == 2
        else:
            count = len(self._facts.allowed(body))
            size, is_broad = len(table) * count * len(unbound), bool(unbound) and count > _BROAD_LOOKUP
        if not self._joiner.ranks or not unbound:
            return (0, 0, 0, size)
        # In ranking, a step reaches every entity. So finish the branch in hand, and end at the target.
        return (is_broad, unbound == member.variables, bool(unbound & live), size)

    def _merged(self, tables: list[Bindings], needed: frozenset[str], reusable: frozenset[str]) -> list[Bindings]:
        """One table for each set of bound variables, with only the rows that may yet be the best."""
        if len(tables) == 1 and tables[0].columns.keys() <= needed:
            return tables if len(tables[0]) else []
        alike: defaultdict[frozenset[str], list[Bindings]] = defaultdict(list)
        for table in filter(len, tables):
            alike[needed.intersection(table.columns)].append(table)
        stacked = map(Bindings.stack, alike.values())
        return [
            table.best_by(names, self._remembered(table, reusable)) for names, table in zip(alike, stacked, strict=True)
        ]

    def _remembered(self, table: Bindings, reusable: frozenset[str]) -> Ints | None:
        """A weaker row can still win if a later atom uses one of its links again, at no further cost."""
        if not reusable or not table.assumed.size or self._joiner.is_beam(table):
            return None
        predicates = [self._links.predicate_ids[predicate] for predicate in reusable]
        again = np.isin(self._links.predicates_of(table.assumed), predicates)
        return np.sort(np.where(again, table.assumed, NONE), axis=1)

    @staticmethod
    def _either(arms: list[list[Bindings]]) -> list[Bindings]:
        """The product t-norm's conorm, x + y - xy, over the arms of a union."""
        alike: defaultdict[frozenset[str], list[Bindings]] = defaultdict(list)
        for table in (table for arm in arms for table in arm):
            alike[frozenset(table.columns)].append(table)
        combined = []
        for table in map(Bindings.stack, alike.values()):
            keys = table.keys(table.columns)
            order = np.argsort(keys)
            with np.errstate(divide="ignore"):
                doubt = np.add.reduceat(np.log1p(-table.scores[order]), run_starts(keys[order]))
            combined.append(replace(table.best_by(table.columns), scores=-np.expm1(doubt)))
        return combined

    def _best_matches(self, graph: CnfGraph, table: Bindings) -> Floats:
        """For each row, the best score of the negated graph: 1 if it is stored, 0 if nothing matches."""
        seeds = Bindings.certain(table.columns, len(table)).best_by(graph.given)
        found = self._matches(graph, seeds)
        keys = Bindings.stack([found, table]).keys(graph.given)
        order = np.argsort(keys[: len(found)])
        rows = find(keys[order], keys[len(found) :])
        return or_zero(found.scores[order], rows)

    def _matches(self, graph: CnfGraph, seeds: Bindings) -> Bindings:
        inner = Search(self._links, self._facts, self._links.table.listing_floor, self._deadline, ranks=False)
        live = graph.rest.variables.union(graph.given)
        # The seeds join in as a last resort: a body with an anchor of its own is often far narrower.
        unseeded = Bindings.certain({}, 1)
        bound = frozenset().union(
            *(clause[0].variables for clause in graph.clauses if isinstance(clause[0].body, Atom))
        )
        if len(seeds) > _BROAD_LOOKUP and bound.issuperset(graph.given):
            inner._joiner.limit_strictly(20 * len(seeds))
            found = Bindings.stack(inner._solve(graph, [unseeded], live, frozenset()))
            if not inner.was_cut:
                return self._confirmed(graph, found)
            inner._joiner.reset()
        found = Bindings.stack(inner._solve(graph, [seeds], live, frozenset()))
        if not inner.was_cut:
            return self._confirmed(graph, found)
        # A match that the budget hid would let a wrong row through. Halve the work, or drop the row.
        if len(seeds) == 1:
            self._joiner.was_cut = True
            return seeds
        halves = (slice(len(seeds) // 2), slice(len(seeds) // 2, None))
        return Bindings.stack([self._matches(graph, seeds.take(half)) for half in halves])

    def _confirmed(self, graph: CnfGraph, found: Bindings) -> Bindings:
        if len(found) and not graph.rest.is_empty:
            found = found.take(self._facts.confirms(graph, found))
        return found.best_by(graph.given)


def _atoms(member: Member) -> tuple[Atom, ...]:
    if member.negated or isinstance(member.body, Lookup):
        return ()
    return (member.body,) if isinstance(member.body, Atom) else member.body.atoms


def _pivots(graph: CnfGraph, using: Matches) -> Iterator[CnfGraph]:
    """For each atom, the graph in which it must be matched by such a link."""
    for place, clause in enumerate(graph.clauses):
        for body in (member.body for member in clause if _atoms(member)):
            assert not isinstance(body, Lookup)
            if isinstance(body, Atom) and body.matches not in ("any", using):
                continue
            for pivot in [replace(body, matches=using)] if isinstance(body, Atom) else _pivots(body, using):
                yield replace(graph, clauses=(*graph.clauses[:place], (Member(pivot),), *graph.clauses[place + 1 :]))
