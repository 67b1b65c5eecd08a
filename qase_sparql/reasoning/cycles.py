"""Cycles in a hierarchy, each with its likeliest wrong link first."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from qase_sparql.graph.w3c import SUBCLASS, SUBPROPERTY, skos
from qase_sparql.reasoning.axioms import BUILT_IN, EQUIVALENCES, Role
from qase_sparql.reasoning.closure import Closure
from qase_sparql.reasoning.pairs import Pairs, path_to

_MOST_CYCLES = 1000  # of one predicate; each takes a search
_SELDOM = 0.05  # a transitive predicate with a larger share of its links on cycles is no hierarchy
_Triple = tuple[int, int, int]


def hierarchy_cycles(closure: Closure) -> Iterator[tuple[str, tuple[_Triple, ...]]]:
    """Each with its hierarchy's predicate. Every link that is on a cycle is in one of them."""
    axioms, seen = closure.axioms, set[_Triple]()
    for predicate in (
        SUBCLASS,
        SUBPROPERTY,
        skos("broaderTransitive"),
        *sorted(axioms.transitive - BUILT_IN.transitive),
    ):
        below = axioms.below(Role(predicate))
        # An equivalence is a cycle that is meant.
        roles = [role for role in below if role.inverse not in below and role.predicate not in EQUIVALENCES]
        steps = Pairs.union(map(closure.stored, roles))
        if predicate in EQUIVALENCES.values():
            steps = steps.only(steps.sources != steps.targets)
        if predicate in BUILT_IN.transitive or len(steps.on_cycles) <= max(_SELDOM * len(steps), 10):
            for cycle in _cycles(steps):
                triples = tuple(_stored_triple(closure, roles, *step) for step in cycle)
                if triples[0] not in seen:
                    seen.update(triples[:1])
                    yield skos("broader") if predicate == skos("broaderTransitive") else predicate, triples


def _stored_triple(closure: Closure, roles: list[Role], lower: int, upper: int) -> _Triple:
    role = next(
        role for role in sorted(roles, key=lambda each: each.is_inverse) if closure.stored(role).has(lower, upper)
    )
    subject, value = (upper, lower) if role.is_inverse else (lower, upper)
    return subject, closure.graph.predicate_ids[role.predicate], value


def _cycles(steps: Pairs) -> Iterator[list[tuple[int, int]]]:
    cyclic = steps.on_cycles
    if not len(cyclic):
        return
    depths, uncovered = _depths(steps), dict.fromkeys(cyclic.as_list())
    for _ in range(_MOST_CYCLES):
        if not uncovered:
            return
        lower, upper = next(iter(uncovered))
        cycle = [(lower, upper), *(pairwise(path_to(lower, upper, cyclic.reach(upper))) if lower != upper else ())]
        for step in cycle:
            uncovered.pop(step, None)
        # The wrong link leads down: from a node near the top, or else from one with many below it.
        first = max(
            cycle,
            key=lambda step: (depths.get(step[1], 0) - depths.get(step[0], 0), len(steps.reversed.successors[step[0]])),
        )
        yield cycle[cycle.index(first) :] + cycle[: cycle.index(first)]


def _depths(steps: Pairs) -> dict[int, int]:
    """The fewest steps from each node to one at the top."""
    tops, above_all = np.setdiff1d(steps.targets, steps.sources), int(steps.sources.max() + steps.targets.max()) + 1
    downwards, depths = Pairs.union([steps.reversed, Pairs.of(np.full(len(tops), above_all), tops)]), {above_all: 0}
    for node, before in downwards.reach(above_all).items():
        depths[node] = depths[before] + 1
    return depths
