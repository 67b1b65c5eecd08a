"""A predicate from one of its ends: the candidates that its slots list, and the features of any pair."""

from dataclasses import dataclass

import numpy as np
import torch

from qase_sparql.arrays import Bools, Floats, Ints, find, joined, matches, rank_in_group, run_starts
from qase_sparql.models.evidence import Evidence, Slots
from qase_sparql.models.paths import PathRules, walk
from qase_sparql.models.reasons import BODY, CASES, HEAD, IS_PATH, NO_RULE, SUPPORT, VALUE, WIDTH
from qase_sparql.models.traits import ConstantRules

_SOURCES_A_CHUNK = 1024


@dataclass(frozen=True)
class Votes:
    """What one kind of rule says of the pairs that it reaches."""

    pairs: Ints  # sorted: index of the source * entity count + target
    features: Floats  # the best confidence first
    best_rules: Ints
    ranks: Ints  # among the source's pairs, by their combined confidence

    def of(self, pairs: Ints) -> tuple[Floats, Ints]:
        rows = find(self.pairs, pairs)
        features = np.zeros((len(pairs), self.features.shape[1]), dtype=np.float32)
        rules = np.full(len(pairs), -1)
        features[rows >= 0], rules[rows >= 0] = (self.features[rows[rows >= 0]], self.best_rules[rows[rows >= 0]])
        return features, rules


def _tally(evidence: Evidence, pairs: Ints, rules: Ints, confidence: Floats, maxima: list[Floats]) -> Votes:
    """Sums up the votes for each pair, and keeps each source's strongest. `pairs` is sorted."""
    starts = run_starts(pairs)
    best = np.maximum.reduceat(confidence, starts)
    winners = np.where(confidence == np.repeat(best, np.diff(starts, append=len(pairs))), rules, -1)
    combined = np.log1p(np.add.reduceat(-np.log1p(-confidence), starts))
    columns = [best, combined, *(np.maximum.reduceat(column, starts) for column in maxima)]
    features = np.column_stack(columns).astype(np.float32)
    ranks = rank_in_group(pairs[starts] // evidence.graph.entity_count, features[:, 1])
    kept = ranks < evidence.effort.votes_a_slot
    return Votes(pairs[starts[kept]], features[kept], np.maximum.reduceat(winners, starts)[kept], ranks[kept])


class End:
    """A relation's plausible slots, the candidates that they list, and the features of any pair."""

    def __init__(self, evidence: Evidence, slots: Slots, opposite: Slots, only: Ints | None) -> None:
        self._evidence, self._slots, self._plausible_targets = evidence, slots, opposite.plausible
        self._stride = evidence.graph.entity_count
        self.relation = slots.relation
        self.sources = np.flatnonzero(slots.plausible) if only is None else only[slots.plausible[only]]
        self._source_rows = np.full(self._stride, -1)
        self._source_rows[self.sources] = np.arange(len(self.sources))
        self._slot_sizes = np.bincount(slots.degrees[slots.plausible], minlength=int(slots.degrees.max()) + 2)
        self.paths = evidence.path_rules(slots, opposite)
        self.constants = evidence.traits.rules(self.relation)
        pool = np.flatnonzero(opposite.plausible)
        self._pool = np.sort(pool[np.argsort(-opposite.degrees[pool], kind="stable")[: evidence.effort.pool]])

        self._pool_vectors = evidence.entities[self._pool]

        chunks = np.array_split(self.sources, len(self.sources) // _SOURCES_A_CHUNK + 1)
        self._votes = (
            joined([self._path_votes(chunk, self.paths) for chunk in chunks]),
            joined([self._constant_votes(chunk, self.constants) for chunk in chunks]),
        )
        ranked, shares, references = zip(*(self._rank(chunk) for chunk in chunks), strict=True)
        self._references = np.concatenate(references)
        self._best_votes = np.zeros((len(self.sources), len(self._votes)), dtype=np.float32)
        listed, promise = list(ranked), list(shares)
        for kind, votes in enumerate(self._votes):
            owners = votes.pairs // self._stride
            np.maximum.at(self._best_votes[:, kind], owners, votes.features[:, 0])
            top = votes.ranks < evidence.effort.candidates_a_slot
            listed.append(votes.pairs[top])
            promise.append(votes.features[top, 0])
        owners, targets = np.divmod(np.concatenate(listed), self._stride)
        chances = np.concatenate(promise)
        worthy = chances >= evidence.effort.least_promise
        self.candidates = self.sources[owners[worthy]], targets[worthy], chances[worthy]

    def _open(self, sources: Ints, targets: Ints) -> Bools:
        stored = self._evidence.stored.contains(sources, self.relation, targets)
        return np.asarray(self._plausible_targets[targets] & ~stored & (sources != targets))

    def _path_votes(self, sources: Ints, rules: PathRules) -> Votes:
        owners, targets, used, paths = walk(self._evidence.stored, sources, rules.bodies)
        walks = owners * len(rules.bodies) + used
        kept = self._open(sources[owners], targets)
        # A target that most of a rule's paths lead to is worth more than one among many.
        shares = (paths / (np.bincount(walks, paths)[walks] + 1))[kept]
        pairs, used = (self._source_rows[sources[owners]] * self._stride + targets)[kept], used[kept]
        thinning = self._evidence.thinning
        confidence, filled = thinning * rules.confidence[used], thinning * rules.filled_confidence[used]
        from_text = (rules.bodies.max(axis=1) >= 2 * self._evidence.graph.link_predicate_count)[used]
        repeats = np.log(paths[kept])
        maxima = [filled, filled * shares, filled * repeats, confidence * from_text, confidence * ~from_text]
        return _tally(self._evidence, pairs, used, confidence, maxima)

    def _constant_votes(self, sources: Ints, rules: ConstantRules) -> Votes:
        owners, traits = self._evidence.traits.of(sources)
        rows, used = matches(rules.traits, traits)
        starts, targets = sources[owners[rows]], rules.targets[used]
        votes = (self._source_rows[starts] * self._stride + targets) * len(rules.traits) + used
        pairs, used = np.divmod(np.sort(votes[self._open(starts, targets)]), max(len(rules.traits), 1))
        thinning = self._evidence.thinning
        confidence, filled = thinning * rules.confidence[used], thinning * rules.filled_confidence[used]
        return _tally(self._evidence, pairs, used, confidence, [filled, confidence * np.log(rules.support[used])])

    def _rank(self, sources: Ints) -> tuple[Ints, Floats, Floats]:
        """The embedding's candidates, their shares of the slot, and each slot's scores to measure by."""
        evidence = self._evidence
        queries = torch.from_numpy(evidence.embedding.queries(sources, self.relation)).to(evidence.device)
        scores = queries @ self._pool_vectors.T  # [sources, pool]
        owners, targets = evidence.stored.follow(sources, self.relation)
        owners = np.concatenate([owners, np.arange(len(sources))])
        columns = find(self._pool, np.concatenate([targets, sources]))
        scores[owners[columns >= 0], columns[columns >= 0]] = -torch.inf
        top, top_columns = scores.topk(min(evidence.effort.candidates_a_slot, len(self._pool)))
        open_mass = scores.logsumexp(1).cpu().numpy().clip(-20)
        top_scores = np.pad(top.cpu().numpy(), ((0, 0), (0, 2)), constant_values=-np.inf)
        rows, places = np.nonzero(np.isfinite(top_scores))
        listed = self._source_rows[sources[rows]] * self._stride + self._pool[top_columns.cpu().numpy()[rows, places]]

        # A link that the embedding never saw scores low, and would make every rival look excellent.
        owners, targets = evidence.embedded.follow(sources, self.relation)
        known = evidence.embedding.scores(sources[owners], self.relation, targets)
        counts = np.bincount(owners, minlength=len(sources))
        best = top_scores[:, 0].clip(-20)
        mass = open_mass.copy()
        np.logaddexp.at(mass, owners, known)
        mean = np.where(counts > 0, np.bincount(owners, known, len(sources)) / np.maximum(counts, 1), best)
        runner_up = np.maximum(top_scores[:, 1], best - 10)
        shares = np.exp(top_scores[rows, places] - mass[rows])
        return listed, shares, np.column_stack([mass, open_mass, mean, best, runner_up]).astype(np.float32)

    def features(self, sources: Ints, targets: Ints) -> Floats:
        evidence, slots = self._evidence, self._slots
        rows = self._source_rows[sources]
        scores = evidence.embedding.scores(sources, self.relation, targets)
        margins = (scores[:, None] - self._references[rows]).clip(-15, 8)
        votes = [kind.of(rows * self._stride + targets)[0] for kind in self._votes]
        best = np.column_stack([kind[:, 0] for kind in votes])
        degrees = slots.degrees[sources]
        # Good and Turing's estimate: a slot lacks a link where many like it have one more.
        sizes = self._slot_sizes
        one_more = np.log((degrees + 1) * (sizes[degrees + 1] + 0.5) / (sizes[degrees] + 0.5))
        columns = [
            scores,
            margins,
            np.exp(margins[:, :2].clip(max=0)),
            *votes,
            np.log(best + 0.01),
            np.log(1.01 - best),
            best - self._best_votes[rows],
            np.log1p(degrees),
            degrees == 0,
            one_more,
            np.log1p(evidence.degrees[sources]),
            slots.usualness[sources],
            np.log(1.01 - slots.usualness[sources, 0]),
            evidence.text.name_overlap(sources, targets),
            find(evidence.linked_pairs, sources * self._stride + targets) >= 0,
        ]
        return np.column_stack([column.astype(np.float32) for column in columns])

    def reasons(self, sources: Ints, targets: Ints) -> tuple[Floats, Ints]:
        """The confidence of each pair's best rule, or 0, and that rule as a row of `Reason`."""
        pairs = self._source_rows[sources] * self._stride + targets
        (by_path, paths), (by_constant, constants) = (kind.of(pairs) for kind in self._votes)
        is_path = (paths >= 0) & (by_path[:, 0] >= by_constant[:, 0])
        is_constant = (constants >= 0) & ~is_path
        rows = np.full((len(pairs), WIDTH), NO_RULE)
        rows[:, HEAD], rows[:, IS_PATH] = self.relation, is_path
        for chosen, rules, used in ((is_path, self.paths, paths), (is_constant, self.constants, constants)):
            rows[chosen, SUPPORT], rows[chosen, CASES] = rules.support[used[chosen]], rules.cases[used[chosen]]
        rows[is_path, BODY] = self.paths.bodies[paths[is_path]]
        traits, held = self._evidence.traits, self.constants.traits[constants[is_constant]]
        rows[is_constant, VALUE], rows[is_constant, BODY.start] = traits.values[held], traits.relations[held]
        return np.maximum(by_path[:, 0], by_constant[:, 0]), rows
