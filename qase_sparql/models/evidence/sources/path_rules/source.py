"""Path rules as a source of evidence: mined once, saved with the model, and followed on the graph as it is now."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from qase_sparql.arrays import Ints, joined
from qase_sparql.graph.delta import relations_of
from qase_sparql.models.evidence.citing import Citer, Explanation
from qase_sparql.models.evidence.protocol import EvidenceSource, FitContext, SlotEvidence, SourceState
from qase_sparql.models.evidence.reasons import COUNTS, STEPS, Reason, Reasons
from qase_sparql.models.evidence.sources.path_rules.mining import Miner
from qase_sparql.models.evidence.sources.path_rules.paths import PathRules, walk
from qase_sparql.models.evidence.sources.path_rules.steps import (
    all_steps,
    as_reason_steps,
    common_cues,
    mention_steps,
    plain_mentions,
)
from qase_sparql.models.evidence.sources.path_rules.wording import explain_path
from qase_sparql.models.evidence.view import GraphView, Slots
from qase_sparql.models.evidence.votes import VOTE_FEATURES, Tally, Votes

_MEASURES = ("best_if_filled", "best_by_share", "best_by_repeats", "best_from_text", "best_from_links")
_CLARITY_A_STEP = 0.8  # a reader follows a short path more easily, so a longer one must be that much surer
_CLARITY_PAST_A_MENTION = 0.55  # for each further step: a name in the text that is not the end's own is often chance


class PathRuleSource(EvidenceSource):
    """A reason has the steps of a rule's path, and the rule's support and cases."""

    name = "path_rules"
    feature_names = (*VOTE_FEATURES, *_MEASURES)

    def __init__(self, view: GraphView, cues: Sequence[str]) -> None:
        super().__init__(view)
        self._cues = list(cues)
        self.steps = view.graph.adjacency, view.text.derived(mention_steps, tuple(cues), view.graph.entity_count)
        self.rules = PathRules.none()

    @classmethod
    def fit(cls, view: GraphView, context: FitContext) -> Self:
        settings = {"predicates": list(view.graph.link_predicate_ids), "cues": common_cues(view.text)}
        return cls.load(SourceState(cls.version, settings), view, context)

    def save(self) -> SourceState:
        """The rules' relations are numbered by the lists in the settings. The mentions serve `explain` alone."""
        settings = {"predicates": list(self.view.graph.link_predicate_ids), "cues": self._cues}
        mentions = self.view.text.derived(plain_mentions)
        return SourceState(self.version, settings, vars(self.rules) | {"mentions": mentions})

    @classmethod
    def load(cls, state: SourceState, view: GraphView, context: FitContext) -> Self:
        """A state that has no rules yet gets them mined."""
        source, ids = cls(view, state.settings["cues"]), view.graph.link_predicate_ids
        predicates = [ids.get(iri, -1) for iri in state.settings["predicates"]]
        if arrays := {name: array for name, array in state.arrays.items() if name != "mentions"}:
            mentions = len(ids) + np.arange(1 + len(source._cues))
            source.rules = PathRules(**arrays).renumbered(
                relations_of(np.append(predicates, mentions).astype(np.int64))
            )
        else:
            source._mine({number: seed for seed, number in enumerate(predicates) if number >= 0}, context)
        return source

    def _mine(self, seeds: Mapping[int, int], context: FitContext) -> None:
        """For each of these predicates, the largest first, as long as there is time."""
        view, counted = self.view, self.view.counted_graph
        steps = all_steps(counted, view.text, self._cues)
        miner = Miner(steps, 2 * counted.link_predicate_count + 2, view.effort)

        def mine(predicate: int) -> PathRules:
            ends = () if context.deadline.passed else view.both_ends(predicate)
            found = [miner.rules(slots, 2 * seeds[predicate] + slots.relation % 2) for slots in ends]
            context.advance()
            return joined([PathRules.none(), *found])

        by_size = sorted(seeds, key=lambda predicate: -len(counted.links_of(predicate)))
        self.rules = joined([self.rules, *context.share_out(mine, by_size)])

    def for_slots(self, slots: Slots) -> SlotEvidence:
        return _PathVotes(self, slots)

    @classmethod
    def explain(cls, reason: Reason, source: int, target: int, state: SourceState, citer: Citer) -> Explanation | None:
        return explain_path(reason, source, target, state, citer)


class _PathVotes(Votes):
    """Each rule votes for the targets that its paths lead to."""

    def __init__(self, source: PathRuleSource, slots: Slots) -> None:
        self._view, self._steps, self._slots = source.view, source.steps, slots
        self._rules = rules = source.rules.only(source.rules.heads == slots.relation)
        self._is_from_text = rules.bodies.max(axis=1) >= 2 * slots.graph.link_predicate_count
        lengths = (rules.bodies >= 0).sum(axis=1)
        a_step = _CLARITY_A_STEP * np.where(self._is_from_text, _CLARITY_PAST_A_MENTION, 1)
        self._clarity = rules.confidence * a_step ** (lengths - 1)
        super().__init__(slots, list(map(self._tally_of, slots.in_chunks())), _MEASURES)

    def _tally_of(self, sources: Ints) -> Tally:
        slots, rules, scale = self._slots, self._rules, self._view.confidence_scale
        owners, targets, used, paths = walk(self._steps, sources, rules.bodies)
        walks, kept = owners * len(rules.bodies) + used, slots.is_open(sources[owners], targets)
        # A target that most of a rule's paths lead to is worth more than one among many.
        shares = (paths / (np.bincount(walks, paths)[walks] + 1))[kept]
        pairs, used, repeats = slots.keys(sources[owners], targets)[kept], used[kept], np.log(paths[kept])
        confidence, filled = scale * rules.confidence[used], scale * rules.filled_confidence[used]
        from_text = self._is_from_text[used]
        measures = [filled, filled * shares, filled * repeats, confidence * from_text, confidence * ~from_text]
        return Tally.of(slots, self._view.effort, pairs, used, (confidence, self._clarity[used]), measures)

    def reasons(self, sources: Ints, targets: Ints) -> Reasons:
        reasons, rules = Reasons.none(len(sources)), self._rules
        places, used = self.clearest_rules(sources, targets)
        reasons.strengths[places] = self._clarity[used]
        reasons.rows[places, STEPS] = as_reason_steps(rules.bodies[used], self._slots.graph.link_predicate_count)
        reasons.rows[places, COUNTS] = np.column_stack([rules.support[used], rules.cases[used]])
        return reasons
