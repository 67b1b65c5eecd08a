"""Evidence from names inside names, such as *Galaxies* inside *Dwarf galaxies*."""

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, distinct, find, run_starts, spread
from qase_sparql.models.evidence.citing import Citer, Explanation
from qase_sparql.models.evidence.protocol import EvidenceSource, Features, SlotEvidence, SourceState
from qase_sparql.models.evidence.reasons import COUNTS, Reason, Reasons
from qase_sparql.models.evidence.view import Slots
from qase_sparql.models.text.graph_text import GraphText
from qase_sparql.models.text.vectors import rarity

_WHOLE = 0.999
_STRENGTH = 0.3  # of a whole name inside another as a reason: a good rule or vote says more


class _Names(SlotEvidence):
    """Words are compared by their stems, and rare ones count for more. It is the same for every relation."""

    def __init__(self, text: GraphText, count: int) -> None:
        documents = text.documents
        self._width = int(documents.all_words[1].max(initial=0)) + 1
        main, self._in_names, self._in_texts = (
            distinct(entities * self._width + stems)
            for entities, stems in (documents.main_name_words, documents.name_words, documents.all_words)
        )
        owners, self._stems = np.divmod(main, self._width)
        self._sizes = np.bincount(owners, minlength=count)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._weights = rarity(np.bincount(self._in_texts % self._width), count)[self._stems]
        self._totals = np.bincount(owners, self._weights, count)
        owners, stems = documents.main_name_words
        starts = run_starts(owners)
        self._first, self._last = -1 - np.tile(np.arange(count), (2, 1))  # without a name, unlike any other
        self._first[owners[starts]], self._last[owners[starts]] = (
            stems[starts],
            stems[np.append(starts, len(stems))[1:] - 1],
        )

    def _share(self, named: Ints, holders: Ints, keys: Ints) -> Floats:
        """Of each main name, in these words of the holder's."""
        pairs, rows = spread(self._starts[named], self._sizes[named])
        is_held: Bools = find(keys, holders[pairs] * self._width + self._stems[rows]) >= 0
        return np.asarray(np.bincount(pairs, self._weights[rows] * is_held, len(named)) / (self._totals[named] + 1e-9))

    def features(self, sources: Ints, targets: Ints) -> Features:
        in_name = self._share(targets, sources, self._in_names)
        return {
            "in_name": in_name,
            "around_name": self._share(sources, targets, self._in_names),
            "in_text": self._share(targets, sources, self._in_texts),
            "is_inside": in_name >= _WHOLE,
            "inside_weight": np.log1p(self._totals[targets]) * (in_name >= _WHOLE),
            "same_first": self._first[sources] == self._first[targets],
            "same_last": self._last[sources] == self._last[targets],
        }

    def reasons(self, sources: Ints, targets: Ints) -> Reasons:
        """Its one count is 1 if the source's name is the inner one."""
        reasons = Reasons.none(len(sources))
        inside, around = (
            self._share(*pair, self._in_names) >= _WHOLE for pair in ((targets, sources), (sources, targets))
        )
        reasons.strengths[inside | around], reasons.rows[:, COUNTS.start] = _STRENGTH, ~inside
        return reasons


class NameContainment(EvidenceSource):
    """It proposes no candidates."""

    name = "name_containment"
    feature_names = ("in_name", "around_name", "in_text", "is_inside", "inside_weight", "same_first", "same_last")

    def for_slots(self, slots: Slots) -> SlotEvidence:
        return self.view.text.derived(_Names, self.view.graph.entity_count)

    @classmethod
    def explain(cls, reason: Reason, source: int, target: int, state: SourceState, citer: Citer) -> Explanation | None:
        inner, outer = (source, target) if reason.counts[0] else (target, source)
        if quote := citer.quote(outer, inner):
            return Explanation(f"Because {quote.text}, which holds the name of {citer.name(inner)}.", quote.triples)
        return Explanation(
            f"Because a name of {citer.name(outer)} has all the words of {citer.name(inner)}.",
            tuple(triple for entity in (outer, inner) for triple in citer.naming(entity)),
        )
