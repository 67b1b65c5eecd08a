"""The pairs of entities that may be duplicates, and the evidence on each."""

import numpy as np

from qase_sparql.arrays import Bools, Ints, find, run_starts
from qase_sparql.graph.deprecation import deprecated_terms
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.text_nodes import leads_to_text, own_values
from qase_sparql.models.duplicates.chance import Features
from qase_sparql.models.duplicates.context import Context
from qase_sparql.models.duplicates.keys import similar_names
from qase_sparql.models.duplicates.likeness import Likeness, compare
from qase_sparql.models.duplicates.names import Names
from qase_sparql.models.duplicates.settled import are_settled
from qase_sparql.models.evidence.kinds import namespaces

_LONG_NAME = 30  # letters, beyond which a match by chance gets no rarer
_CLASH = 0.5  # of classes, from which a namesake is no rival
_TYPOS = (Likeness.TYPO, Likeness.TWO_TYPOS, Likeness.OTHER_REAL_WORD)


class Candidates:
    """Pairs with similar names or one identifier. They are sorted, and have the lower number first."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        is_eligible = ~deprecated_terms(graph) & (np.arange(graph.entity_count) < graph.named_count)
        is_eligible[graph.links[leads_to_text(graph)[graph.links[:, 1]], 2]] = False
        values = own_values(graph)
        self.names = names = Names(graph, values, is_eligible)
        self.context = Context(graph, values[~names.is_naming[values[:, 1]]], is_eligible)

        by_name, by_identifier = similar_names(names), self.context.facts.with_one_identifier()
        pairs = np.concatenate([names.entities[by_name], by_identifier])
        rows = np.concatenate([by_name, names.first_rows[by_identifier]])
        likeness = np.fromiter(map(self.likeness_of, *rows.T.tolist(), strict=True), np.int64, len(rows))
        by_other_name = np.append(~names.is_main, False)[rows].any(axis=1)

        # A pair is judged by its closest names, and by its main names if those are nearly as close.
        order = np.lexsort((likeness + by_other_name * (Likeness.TYPO + 0.5), self._keys_of(pairs)))
        kept = order[run_starts(self._keys_of(pairs[order]))]
        has_identifier = np.isin(self._keys_of(pairs[kept]), self._keys_of(by_identifier))
        kept = kept[((likeness[kept] < Likeness.OTHER_NUMBER) | has_identifier) & ~are_settled(graph, pairs[kept])]
        self.pairs, self.likeness = pairs[kept], likeness[kept]
        self._keys, self._name_rows, self._by_other_name = self._keys_of(self.pairs), rows[kept], by_other_name[kept]

    def _keys_of(self, pairs: Ints) -> Ints:
        return pairs[:, 0] * self._graph.entity_count + pairs[:, 1]

    def likeness_of(self, first_row: int, second_row: int) -> Likeness:
        """Of two rows of `names`, where -1 is no name."""
        if first_row < 0 or second_row < 0:
            return Likeness.DIFFERENT
        return compare(self.names.spellings[first_row], self.names.spellings[second_row], self.names.word_counts)

    def closest_names(self, first: int, second: int) -> list[int]:
        """The rows of the two names that a candidate is judged by; for any other pair, of the first names."""
        place = find(self._keys, self._keys_of(np.sort([[first, second]])))[0]
        if place < 0:
            return list(self.names.first_rows[[first, second]].tolist())
        return list(self._name_rows[place, :: 1 if first < second else -1].tolist())

    def features(self) -> Features:
        names, likeness, context = self.names, self.likeness, self.context.features(self.pairs)
        lengths = np.array([*(len(each.letters) for each in names.spellings), 1])[self._name_rows].min(axis=1)
        rivals = self._rivals(context["classes_clash"] < _CLASH)
        spaces = namespaces(self._graph)[0][self.pairs]
        return {
            "any_pair": np.ones(len(likeness)),
            **{each.name.lower(): likeness == each for each in Likeness if each != Likeness.PUNCTUATION},
            "short_name": (likeness < Likeness.OTHER_NUMBER) * np.log(_LONG_NAME / np.minimum(lengths, _LONG_NAME)),
            "typo_at_start": self._have_typo_at_start(),
            "by_other_name": self._by_other_name,
            "rivals_of_both": np.log(rivals.min(axis=1)),
            "rivals_of_one": np.log(rivals.max(axis=1) / rivals.min(axis=1)),
            # Such an entity mostly stands for a term of someone else's.
            "unnamed_in_other_namespace": names.is_from_iri[self.pairs].any(axis=1) & (spaces[:, 0] != spaces[:, 1]),
            **context,
        }

    def _rivals(self, counts: Bools) -> Ints:
        """For both ends of each pair, its pairs whose names are at least as close: this one, and those that count."""
        own = self.pairs * len(Likeness) + self.likeness[:, None]
        counted = np.sort(own[counts].ravel())
        as_close = counted.searchsorted(own, side="right") - counted.searchsorted(self.pairs * len(Likeness))
        return np.asarray(as_close + ~counts[:, None])

    def _have_typo_at_start(self) -> Bools:
        """A word's first letter is seldom mistyped, but often makes an opposite, as in "abiotic"."""
        found = np.isin(self.likeness, _TYPOS)
        initials = [
            [sorted(word[0] for word in self.names.spellings[row].words) for row in rows]
            for rows in self._name_rows[found].tolist()
        ]
        found[found] = [len(first) == len(second) and first != second for first, second in initials]
        return found
