"""From the adapter's logits to a score: the chance that a link is true."""

from dataclasses import dataclass, field

import numpy as np

from qase_sparql.arrays import Floats, Ints

# The ways in which training hides a link, and in which one goes missing. The adapter has a logit for each.
HIDING_KINDS = ("singly", "with_slot", "with_twins", "until_next_release")
SINGLY, WITH_SLOT, WITH_TWINS, UNTIL_NEXT_RELEASE = range(4)
HIGHEST_SCORE = 0.99  # a guess is never certain
_CAP_FROM = 0.85  # from here up, a chance is brought smoothly below the highest score


@dataclass(frozen=True)
class Calibration:
    """The adapter learns the odds that a candidate was held out.

    Links that are truly missing count against those odds. If there are k of them for each one held out,
    the chance that a candidate is truly missing is k times the odds.
    """

    logits: Floats  # [kinds, knots], rising
    log_odds: Floats  # [kinds, knots]: observed at those logits, on examples that the adapter had not seen
    ratios: Floats  # [predicates, 2]: k for links hidden singly and with their slot, as far as the graph shows it
    trusted_ratios: Floats  # [predicates]: what is added to k on trust, since no graph is complete
    kind_ratios: Floats  # [kinds]: k on trust for the ways of hiding whose loss no graph shows
    random_loss: Floats  # one number: the share of the true links that is missing at random
    confidence_scale: Floats  # one number, by which rules' confidences are multiplied: see `GraphView`
    ceilings: Floats  # the highest score that trust alone gives, and that an empty slot alone gives
    # One number. A link scores at least this times the chance that it would have if its subject were new.
    as_newcomer_weight: Floats = field(default_factory=lambda: np.zeros(1))

    @classmethod
    def of_nothing(cls, predicate_count: int) -> Calibration:
        """It predicts no link."""
        return cls(
            logits=np.zeros((2, 1)),
            log_odds=np.zeros((2, 1)),
            ratios=np.zeros((predicate_count, 2)),
            trusted_ratios=np.zeros(predicate_count),
            kind_ratios=np.zeros(2),
            random_loss=np.zeros(1),
            confidence_scale=np.ones(1),
            ceilings=np.ones(2),
        )

    def predicts(self, predicate: int) -> bool:
        return bool(self.ratios[predicate].sum() + self.trusted_ratios[predicate] > 0)

    def scores(
        self, logits: Floats, predicate: Ints | int, trust: Floats | float = 1, as_newcomer: Floats | float = 0
    ) -> Floats:
        """`trust` is how far each link deserves the benefit of the doubt."""
        odds = np.array([observed_odds(*each) for each in zip(logits.T, self.logits, self.log_odds, strict=True)])
        with_slot = np.minimum(self.ratios[predicate, WITH_SLOT] * odds[WITH_SLOT], self.ceilings[1])
        shown = self.ratios[predicate, SINGLY] * odds[SINGLY] + with_slot
        trusted = self.trusted_ratios[predicate] * odds[SINGLY] + self.kind_ratios @ odds
        own = self._score(shown, trust * trusted)
        # Both rest partly on the same evidence, so the second lifts a low score and hardly moves a high one.
        second = self.as_newcomer_weight * as_newcomer
        both = np.hypot(own, second)
        return np.asarray(both.clip(max=HIGHEST_SCORE), np.float32)

    def mean_scores(self, odds: Floats, predicates: Ints, trust: float) -> Floats:
        """For answers that may lack a link of any of these predicates."""
        return self._score(
            self.ratios[predicates, SINGLY].mean() * odds, self.trusted_ratios[predicates].mean() * trust * odds
        )

    def _score(self, shown: Floats, trusted: Floats) -> Floats:
        """The benefit of the doubt alone never gives a high score."""
        score, ceiling = soft_cap(shown), float(self.ceilings[0])
        return np.asarray(score + (HIGHEST_SCORE - score) * ceiling * np.tanh(trusted / ceiling))


def observed_odds(logits: Floats, knots: Floats, log_odds: Floats) -> Floats:
    return np.asarray(np.exp(np.interp(logits, knots, log_odds) + np.minimum(logits - knots[0], 0)))


def soft_cap(chances: Floats) -> Floats:
    """Leaves low chances alone, and brings the others smoothly below 1."""
    room = HIGHEST_SCORE - _CAP_FROM
    excess = np.maximum(chances - _CAP_FROM, 0) / room
    return np.asarray(np.minimum(chances, _CAP_FROM) + room * excess / np.sqrt(1 + excess**2))


def undo_soft_cap(scores: Floats) -> Floats:
    room = HIGHEST_SCORE - _CAP_FROM
    bent = np.clip((scores - _CAP_FROM) / room, 0, 0.999)
    return np.asarray(np.minimum(scores, _CAP_FROM) + room * bent / np.sqrt(1 - bent**2))
