"""Path rules, and following their paths from many entities at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, run_starts, spread
from qase_sparql.graph.adjacency import Adjacency

LONGEST_PATH = 3
WIDEST_STEP = 100  # a step out of a hub says little, and costs much
_SMOOTHING = 3  # imagined counter-examples, so that a rule with few cases is not sure


@dataclass(frozen=True)
class PathRules:
    """A rule says that the path in its body predicts its head."""

    heads: Ints  # relations
    bodies: Ints  # [rules, LONGEST_PATH]: relations, then -1
    support: Ints  # pairs that the path joins, and that have the link
    cases: Ints  # pairs that the path joins
    filled_cases: Ints  # those whose source has the relation at all

    @classmethod
    def none(cls) -> PathRules:
        nothing = np.empty(0, np.int64)
        return cls(nothing, np.empty((0, LONGEST_PATH), np.int64), nothing, nothing, nothing)

    def only(self, rows: Ints | Bools) -> PathRules:
        return PathRules(**{name: column[rows] for name, column in vars(self).items()})

    def renumbered(self, relations: Ints) -> PathRules:
        """By this map, less the rules that lose a relation."""
        moved = replace(self, heads=relations[self.heads], bodies=relations[self.bodies])
        return moved.only((moved.heads >= 0) & ((moved.bodies >= 0) == (self.bodies >= 0)).all(axis=1))

    @property
    def confidence(self) -> Floats:
        return self.support / (self.cases + _SMOOTHING)

    @property
    def filled_confidence(self) -> Floats:
        """The PCA confidence of Galárraga et al. 2013: an empty slot is no counter-example."""
        return self.support / (self.filled_cases + _SMOOTHING)


def walk(steps: Sequence[Adjacency], sources: Ints, bodies: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Follows each body from each source: (index of the source, end, index of the body, number of paths).

    Each adjacency's relations are numbered on from those of the one before.
    The result is sorted. No path visits an entity twice, so none can lean on the link that it predicts.
    """
    owners, rules = np.divmod(np.arange(len(sources) * len(bodies)), max(len(bodies), 1))
    visited = [sources[owners]]
    lengths, arrivals = (bodies >= 0).sum(axis=1), []
    for step in range(LONGEST_PATH):
        rows, ends = map(np.concatenate, zip(*_one_step(steps, visited[-1], bodies[rules, step]), strict=True))
        fresh = np.logical_and.reduce([nodes[rows] != ends for nodes in visited])
        done = (lengths[rules] == step + 1)[rows]
        arrived, going = rows[fresh & done], fresh & ~done
        arrivals.append((owners[arrived] * steps[0].node_count + ends[fresh & done]) * len(bodies) + rules[arrived])
        rows = rows[going]
        owners, rules = owners[rows], rules[rows]
        visited = [*(nodes[rows] for nodes in visited), ends[going]]
    keys = np.sort(np.concatenate(arrivals))
    starts = run_starts(keys)
    pairs, rules = np.divmod(keys[starts], max(len(bodies), 1))
    owners, ends = np.divmod(pairs, steps[0].node_count)
    return owners, ends, rules, np.diff(starts, append=len(keys))


def _one_step(steps: Sequence[Adjacency], sources: Ints, relations: Ints) -> Iterator[tuple[Ints, Ints]]:
    """For each adjacency, (index of the source, end)."""
    first = 0
    for adjacency in steps:
        own = np.flatnonzero((relations >= first) & (relations < first + adjacency.relation_count))
        starts, counts = adjacency.spans(sources[own], relations[own] - first)
        rows, positions = spread(starts, np.where(counts > WIDEST_STEP, 0, counts))
        yield own[rows], adjacency.targets[positions]
        first += adjacency.relation_count
