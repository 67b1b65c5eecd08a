"""What agrees and what differs between two entities, in plain words."""

import numpy as np

from qase_sparql.arrays import Bools, Ints
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.labels import Labels
from qase_sparql.models.duplicates.candidates import Candidates
from qase_sparql.models.duplicates.facts import Found
from qase_sparql.models.duplicates.likeness import Likeness
from qase_sparql.store.terms import quoted
from qase_sparql.wording import counted

_MOST_NAMED = 2  # fields, in one clause
_LONGEST_VALUE = 30  # characters
_HOW_NAMES_DIFFER = {
    Likeness.PUNCTUATION: "differ only in case, accents or punctuation",
    Likeness.INVERTED: "differ only in word order",
    Likeness.PLURAL: "differ only by a plural",
    Likeness.ABBREVIATED: "differ only by an abbreviation",
    Likeness.TYPO: "are a typo apart",
    Likeness.REORDERED: "have the same words in another order",
    Likeness.MINOR_WORD_ADDED: "differ by a minor word",
    Likeness.SHORTENED: "may differ only by an abbreviation",
    Likeness.QUALIFIED: "differ only by the words in brackets",
    Likeness.TWO_TYPOS: "are a few letters apart",
    Likeness.OTHER_REAL_WORD: "are a typo apart, though both spellings occur elsewhere",
    Likeness.WORD_ADDED: "differ by an added word",
    Likeness.OTHER_NUMBER: "differ by a number, letter or code",
    Likeness.DIFFERENT: "differ",
}


class PairInWords:
    """The evidence on one pair, for people to read."""

    def __init__(self, graph: Graph, candidates: Candidates, labels: Labels, pair: tuple[int, int]) -> None:
        self._graph, self._candidates, self._labels, self._pair = graph, candidates, labels, pair
        self._context = candidates.context
        self._first, self._second = (np.array([each]) for each in pair)
        self._shared = candidates.context.facts.shared(self._first, self._second)

    def reason(self) -> str:
        against = self._differences()
        return "; ".join([self._names(), *self._agreements()]) + "." + f" But {'; '.join(against)}." * bool(against)

    def _names(self) -> str:
        rows = self._candidates.closest_names(*self._pair)
        if min(rows) < 0:
            return "They have no names to compare"
        first, second = (self._labels.say(quoted(self._candidates.names.spellings[row].text)) for row in rows)
        likeness = self._candidates.likeness_of(*rows)
        if likeness == Likeness.SAME:
            return f"Both are named {first}"
        return f"The names {first} and {second} {_HOW_NAMES_DIFFER[likeness]}"

    def _agreements(self) -> list[str]:
        facts, shared, found = self._context.facts, self._shared, []
        if len(rows := _weightiest(shared, ~facts.is_incoming(shared.fields))):
            said = [self._fact(shared.fields[row], shared.values[row]) for row in rows[:_MOST_NAMED]]
            found.append(f"both have {_listed(said, len(rows), 'other value')}")
        elif len(common := self._context.nearness.common_neighbours(*self._pair)):
            found.append(f"both are linked with {_listed([self._term(common[0])], len(common), 'other')}")
        gaps = facts.gaps_filled(self._first, self._second), facts.gaps_filled(self._second, self._first)
        if all(each.weights.max(initial=0) > np.log(2) for each in gaps):
            own, other = (self._field(each.fields[each.weights.argmax()]) for each in gaps)
            found.append(f"each has what the other lacks ({own}; {other})")
        return found

    def _differences(self) -> list[str]:
        facts, classes, found = self._context.facts, self._context.classes, []
        if classes.differ(self._first, self._second)[0]:
            own = classes.only_of_first(self._first, self._second), classes.only_of_first(self._second, self._first)
            said = [" and ".join(map(self._term, each[:_MOST_NAMED])) for _, each in own if len(each)]
            found.append(("one" if len(said) > 1 else "only one") + f" has the class {' and the other '.join(said)}")
        conflicts = facts.conflicts(self._first, self._second, self._shared)
        if len(rows := _weightiest(conflicts, conflicts.weights > 0)):
            said = [self._conflict(conflicts.fields[row], conflicts.values[row]) for row in rows[:_MOST_NAMED]]
            found.append(f"they differ in {_listed(said, len(rows), 'other predicate')}")
        if self._context.nearness.are_linked(self._first, self._second)[0]:
            found.append("one links to the other")
        return found

    def _fact(self, field: int, value: int) -> str:
        if self._is_short(value):
            return f"{self._field(field)} {self._term(value)}"
        return f"the same {self._field(field)}"

    def _conflict(self, field: int, value: int) -> str:
        values = value, self._context.facts.value_in(self._pair[1], field)
        shown = f" ({' against '.join(map(self._term, values))})" if all(map(self._is_short, values)) else ""
        return self._field(field) + shown

    def _field(self, field: int) -> str:
        facts = self._context.facts
        predicate = self._labels.in_prose(self._graph.predicates[facts.predicate_of(field)])
        return f"incoming {predicate}" if facts.is_incoming(np.array([field]))[0] else predicate

    def _is_short(self, value: int) -> bool:
        if value < self._graph.entity_count:
            return value < self._graph.named_count
        return len(self._term(value)) <= _LONGEST_VALUE

    def _term(self, number: int) -> str:
        is_blank = self._graph.named_count <= number < self._graph.entity_count
        return "a blank node" if is_blank else self._labels.in_prose(self._graph.terms[number])


def _weightiest(found: Found, kept: Bools) -> Ints:
    rows = np.flatnonzero(kept)
    return rows[np.argsort(-found.weights[rows], kind="stable")]


def _listed(said: list[str], count: int, others: str) -> str:
    parts = said + [counted(count - len(said), others)] * (count > len(said))
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
