"""Evidence from rules with a constant, such as: songs by Lennon are mostly by McCartney too."""

import numpy as np

from qase_sparql.arrays import Ints, matches
from qase_sparql.models.evidence.citing import Citer, Explanation
from qase_sparql.models.evidence.protocol import EvidenceSource, SlotEvidence, SourceState
from qase_sparql.models.evidence.reasons import COUNTS, STEPS, TERMS, Reason, Reasons
from qase_sparql.models.evidence.view import GraphView, Slots
from qase_sparql.models.evidence.votes import VOTE_FEATURES, Tally, Votes
from qase_sparql.store.terms import RDF_TYPE

_MEASURES = ("best_if_filled", "best_by_support")
_CLARITY_WITHOUT_VALUE = 0.3


class ConstantRuleSource(EvidenceSource):
    """The rules are counted on the whole graph with no sampling, so they need not be saved.

    A reason has the source's trait, as a step with a value or with any, and the rule's support and cases.
    """

    name = "constant_rules"
    feature_names = (*VOTE_FEATURES, *_MEASURES)

    def for_slots(self, slots: Slots) -> SlotEvidence:
        return _ConstantVotes(self.view, slots)

    @classmethod
    def explain(cls, reason: Reason, source: int, target: int, state: SourceState, citer: Citer) -> Explanation | None:
        graph, (step,) = citer.graph, reason.steps
        values = [value for predicate, value in citer.labels.values_of(source) if 2 * predicate == step]
        if step // 2 < graph.link_predicate_count:
            values += graph.adjacency.follow(np.array([source]), step)[1].tolist()
        if not (values := [value for value in values if not reason.terms or value in reason.terms]):
            return None
        premise = citer.step(source, step, values[0])
        if not reason.terms:
            role = "is some entity's value for" if step % 2 else "has a value for"
            premise = Explanation(f"{citer.name(source)} {role} {citer.predicate(step)}", premise.triples)
        return Explanation.by_rule([premise], *reason.counts)


class _ConstantVotes(Votes):
    """Each trait of a slot's entity votes for the targets that go with it."""

    def __init__(self, view: GraphView, slots: Slots) -> None:
        self._view, self._slots, self._rules = view, slots, view.traits.rules(slots.relation)
        # That an entity has some predicate at all tells its class, but to a reader it explains no other link.
        is_clear = view.traits.values[self._rules.traits] >= 0
        is_clear |= slots.graph.predicates[slots.relation // 2] == RDF_TYPE
        self._clarity = self._rules.confidence * np.where(is_clear, 1, _CLARITY_WITHOUT_VALUE)
        super().__init__(slots, list(map(self._tally_of, slots.in_chunks())), _MEASURES)

    def _tally_of(self, sources: Ints) -> Tally:
        slots, rules, stride = self._slots, self._rules, self._slots.graph.entity_count
        owners, traits = self._view.traits.of(sources)
        rows, used = matches(rules.traits, traits)
        owners, targets = owners[rows], rules.targets[used]
        votes = ((owners * stride + targets) * len(rules.traits) + used)[slots.is_open(sources[owners], targets)]
        pairs, used = np.divmod(np.sort(votes), max(len(rules.traits), 1))
        confidence, filled = (
            self._view.confidence_scale * each[used] for each in (rules.confidence, rules.filled_confidence)
        )
        pairs, measures = (
            slots.keys(sources[pairs // stride], pairs % stride),
            [filled, confidence * np.log(rules.support[used])],
        )
        return Tally.of(slots, self._view.effort, pairs, used, (confidence, self._clarity[used]), measures)

    def reasons(self, sources: Ints, targets: Ints) -> Reasons:
        reasons, rules, traits = Reasons.none(len(sources)), self._rules, self._view.traits
        places, used = self.clearest_rules(sources, targets)
        reasons.strengths[places] = self._clarity[used]
        reasons.rows[places, TERMS.start] = traits.values[rules.traits[used]]
        reasons.rows[places, STEPS.start] = traits.relations[rules.traits[used]]
        reasons.rows[places, COUNTS] = np.column_stack([rules.support[used], rules.cases[used]])
        return reasons
