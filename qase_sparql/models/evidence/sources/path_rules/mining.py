"""Finding the path rules of a relation: bodies from sampled links, then their counts by walking."""

import math

import numpy as np

from qase_sparql.arrays import Ints, distinct, matches, spread
from qase_sparql.graph.adjacency import Adjacency
from qase_sparql.models.compute.effort import Effort
from qase_sparql.models.evidence.sources.path_rules.paths import LONGEST_PATH, WIDEST_STEP, PathRules, walk
from qase_sparql.models.evidence.view import Slots

_SAMPLED_LINKS = 400  # a body that joins fewer than two of these is too rare to matter
_WIDEST_FRONTIER = 40_000  # partial paths at a time, which bounds the search's memory
_BODIES_BY_LENGTH = (60, 50, 30)  # fewer long ones, since they cost more to follow
_PILOT_SOURCES = 128  # enough to tell a cheap body from a dear one
_COUNTED_PATHS = 300_000  # for a relation; its confidences then have an error of a few percent
_LEAST_CONFIDENCE = 0.02
_MOST_RULES = 64  # each is followed from every slot


class Miner:
    """Mines one graph. Its samples are the same for the same seed and the same links near the relation."""

    def __init__(self, adjacency: Adjacency, inner_relations: int, effort: Effort) -> None:
        """Only the first `inner_relations` relations make up longer bodies; the rest stand alone."""
        self._adjacency = adjacency
        self._inner, self._paths_a_source = inner_relations, effort.paths_a_source
        self._share = effort.for_mining(len(adjacency.sources) // 2)
        narrow = np.flatnonzero(adjacency.degrees(adjacency.sources, adjacency.relations) <= WIDEST_STEP)
        pairs = adjacency.sources[narrow] * adjacency.node_count + adjacency.targets[narrow]
        order = np.argsort(pairs, kind="stable")
        self._pairs, self._pair_relations = pairs[order], adjacency.relations[narrow[order]]
        inner = self._pair_relations < inner_relations
        self._step_sources, self._step_targets = np.divmod(self._pairs[inner], adjacency.node_count)
        self._step_relations = self._pair_relations[inner]

    def rules(self, slots: Slots, seed: int) -> PathRules:
        relation, random = slots.relation, np.random.default_rng(seed)
        sources = random.permutation(slots.sources)
        bodies, cost = self._affordable(self._discover(relation, random), sources[:_PILOT_SOURCES], random)
        counted = sources[: int(self._share * _COUNTED_PATHS / (cost + len(bodies) / 4 + 1))]
        owners, ends, rules, _ = walk([self._adjacency], counted, bodies)
        starts = counted[owners]
        plausible = slots.is_target[ends]
        holds = self._adjacency.contains(starts, relation, ends)
        filled = self._adjacency.degrees(starts, relation) > 0
        support, cases, filled_cases = (
            np.bincount(rules[plausible & mask], minlength=len(bodies)) for mask in (holds, True, filled)
        )
        found = PathRules(np.full(len(bodies), relation), bodies, support, cases, filled_cases)
        order = np.argsort(-support * found.confidence, kind="stable")
        order = order[(support[order] >= 2) & (found.filled_confidence[order] >= _LEAST_CONFIDENCE)]
        return found.only(order[:_MOST_RULES])

    def _scaled(self, full: int) -> int:
        return round(full * math.sqrt(self._share))

    def _discover(self, relation: int, random: np.random.Generator) -> Ints:
        """The bodies that most often join the two ends of a link."""
        adjacency = self._adjacency
        span = adjacency.of_relation(relation)
        sample = span.start + random.permutation(span.stop - span.start)[: self._scaled(_SAMPLED_LINKS)]
        starts, goals = adjacency.sources[sample], adjacency.targets[sample]
        owners, nodes = np.arange(len(sample)), starts
        steps = np.empty((len(sample), 0), dtype=np.int64)
        found = []
        for length, most in enumerate(_BODIES_BY_LENGTH, 1):
            rows, positions = matches(self._pairs, nodes * adjacency.node_count + goals[owners])
            last = self._pair_relations[positions]
            allowed = last != relation if length == 1 else last < self._inner
            paths = np.column_stack([steps[rows], last])[allowed]
            shape = (adjacency.relation_count,) * length
            seen = distinct(np.ravel_multi_index(tuple(paths.T), shape) * len(sample) + owners[rows][allowed])
            codes, counts = np.unique(seen // len(sample), return_counts=True)
            best = np.argsort(-counts, kind="stable")[: min(self._scaled(most), int((counts >= 2).sum()))]
            bodies = np.column_stack(np.unravel_index(codes[best], shape))
            found.append(np.pad(bodies, ((0, 0), (0, LONGEST_PATH - length)), constant_values=-1))
            if length < LONGEST_PATH:
                rows, positions = self._some_steps(nodes, random)
                onward = self._step_targets[positions]
                fresh = (onward != starts[owners[rows]]) & (onward != goals[owners[rows]])
                rows, positions, nodes = rows[fresh], positions[fresh], onward[fresh]
                owners, steps = owners[rows], np.column_stack([steps[rows], self._step_relations[positions]])
        return np.concatenate(found)

    def _some_steps(self, nodes: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
        """The steps out of these nodes, or a sample that favours the nodes with few."""
        starts = np.searchsorted(self._step_sources, nodes)
        counts = np.searchsorted(self._step_sources, nodes, side="right") - starts
        taken = np.minimum(counts, max(2, int(2 * self._share * _WIDEST_FRONTIER) // max(len(nodes), 1)))
        rows, offsets = spread(random.integers(0, counts + 1), taken)
        return rows, starts[rows] + offsets % counts[rows]

    def _affordable(self, bodies: Ints, pilot: Ints, random: np.random.Generator) -> tuple[Ints, float]:
        """The cheapest bodies that fit the budget, and the paths that they take from one source.

        One random walk stands for as many paths as the product of the choices along it (Knuth 1975).
        """
        owners, rules = np.divmod(np.arange(len(pilot) * len(bodies)), max(len(bodies), 1))
        nodes, paths, costs = pilot[owners], np.ones(len(owners)), np.zeros(len(bodies))
        for step in range(LONGEST_PATH):
            relations = bodies[rules, step]
            starts, counts = self._adjacency.spans(nodes, relations.clip(0))
            going = (relations >= 0) & (counts > 0) & (counts <= WIDEST_STEP)
            nodes = self._adjacency.targets[starts[going] + random.integers(counts[going])]
            rules, paths = rules[going], (paths * counts)[going]
            costs = np.maximum(costs, np.bincount(rules, paths, len(bodies)) / max(len(pilot), 1))
        order = np.argsort(costs, kind="stable")
        kept = order[np.cumsum(costs[order]) <= self._paths_a_source]
        return bodies[kept], float(costs[kept].sum())
