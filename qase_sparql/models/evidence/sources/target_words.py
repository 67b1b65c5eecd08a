"""Evidence for newcomers from the words in the names of those that already link to a target.

Look-alikes can differ in the one word that matters. This tells whether the target's holders ever have the newcomer's
words, and whether the newcomer lacks a word that they all have.
"""

import numpy as np

from qase_sparql.arrays import Floats, Ints, distinct, find, matches, or_zero
from qase_sparql.models.evidence.protocol import EvidenceSource, Features, SlotEvidence
from qase_sparql.models.evidence.view import GraphView, Slots
from qase_sparql.models.text.vectors import rarity

_SMOOTHING = 1  # an imagined holder with other words


class TargetWords(EvidenceSource):
    """It proposes no candidates."""

    name, serves_placed = "target_words", False
    feature_names = ("covered", "typical", "lacking", "best_word", "worst_word", "evidence", "unexplained")

    def __init__(self, view: GraphView) -> None:
        super().__init__(view)
        entities, stems = view.text.documents.name_words
        self.width = int(stems.max(initial=0)) + 1
        self.owners, self.stems = np.divmod(distinct(entities * self.width + stems), self.width)
        self.rarities = rarity(np.bincount(self.stems), view.graph.entity_count)

    def for_slots(self, slots: Slots) -> SlotEvidence:
        return _Profiles(self, slots)


class _Profiles(SlotEvidence):
    """For each target of one relation, how many of its holders have each word."""

    def __init__(self, words: TargetWords, slots: Slots) -> None:
        self._words, adjacency, count = words, slots.graph.adjacency, slots.graph.entity_count
        own = adjacency.of_relation(slots.relation)
        holders, targets = adjacency.sources[own], adjacency.targets[own]
        links, rows = matches(words.owners, holders)
        self._keys, self._counts = np.unique(targets[links] * words.width + words.stems[rows], return_counts=True)
        self._sizes = np.bincount(targets, minlength=count) + _SMOOTHING
        self._word_holders = np.bincount(words.stems[slots.degrees[words.owners] > 0], minlength=words.width)
        self._holder_count = int((slots.degrees > 0).sum()) + 1
        targets, stems = np.divmod(self._keys, words.width)
        self._usual_weight = np.bincount(
            targets, (self._counts / self._sizes[targets]) ** 3 * words.rarities[stems], count
        )
        # How far each word decides the target: the chance that two holders with it share one, beyond any two.
        pairs = np.bincount(stems, self._counts * (self._counts - 1.0), words.width)
        self._decisiveness = np.minimum(pairs / (self._word_holders * (self._word_holders - 1.0) + 2), 1)

    def features(self, sources: Ints, targets: Ints) -> Features:
        words, count = self._words, len(sources)
        pairs, rows = matches(words.owners, sources)
        stems, own = words.stems[rows], targets[pairs]
        together = or_zero(self._counts, find(self._keys, own * words.width + stems))
        weights, shares = words.rarities[stems], together / self._sizes[own]
        base_rates = self._sizes[own] / self._holder_count
        lifts = np.log((together + 2 * base_rates) / (self._word_holders[stems] + 2) / base_rates)

        def total(values: Floats) -> Floats:
            return np.bincount(pairs, values, count).astype(np.float64, copy=False)

        def highest(values: Floats) -> Floats:
            result = np.zeros(count)
            np.maximum.at(result, pairs, values)
            return result

        length = total(weights) + 1e-9
        return {
            "covered": total(weights * (together > 0)) / length,
            "typical": total(weights * shares) / length,
            "lacking": np.log1p((self._usual_weight[targets] - total(shares**3 * weights)).clip(0)),
            "best_word": highest(together / (self._word_holders[stems] + _SMOOTHING)),
            "worst_word": highest(-lifts),
            "evidence": np.arcsinh(total(lifts)),
            "unexplained": total(self._decisiveness[stems] * (together == 0)),
        }
