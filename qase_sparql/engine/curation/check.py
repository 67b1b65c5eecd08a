"""What a change to a graph brings: contradictions, duplicates, and the links that its entities lack."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, chunks, rank_in_group
from qase_sparql.engine.curation.contradictions import ContradictoryTriples
from qase_sparql.engine.curation.duplicates import DuplicatePairs
from qase_sparql.engine.curation.gaps import GUESSES_A_GAP, Gaps
from qase_sparql.engine.curation.link_list import LinkList, Suggestion
from qase_sparql.engine.curation.suggest import PredictedLinks
from qase_sparql.engine.curation.wanted import own_entities
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.delta import Delta
from qase_sparql.graph.deprecation import deprecating_triples
from qase_sparql.models.report import DEFAULT_MIN_SCORE
from qase_sparql.reasoning.contradictions import Contradiction, Contradictions

_LEAST_SCORE = 1e-300  # any that is not ruled out
_LEAST_FOR_NAMESAKES = 0.1
_SLOTS_AT_ONCE = 100


class Check:
    """The findings of each kind, best first. None has a verdict, and none was there before the change."""

    def __init__(self, old: EngineState, new: EngineState, within: Sequence[str] = ()) -> None:
        self._old, self._new, self._delta = old, new, Delta(old.graph, new.graph)
        graph, is_own = new.graph, own_entities(new, within)
        self._is_changed = np.isin(np.arange(graph.entity_count), self._delta.changed_iris)
        is_described = np.isin(np.arange(graph.entity_count), np.append(graph.links[:, 0], graph.values[:, 0]))
        self._is_new = self._is_changed & is_described & ~np.isin(np.arange(graph.entity_count), self._delta.terms)
        self.new_entities = int((self._is_new & is_own & ~new.links.is_deprecated).sum())
        missing = _MissingLinks(new, self._is_new).within(is_own).matching([], 0)
        lists = [self._contradictions().within(is_own), self._duplicates().within(is_own), missing]
        lists.append(self._likely(missing, is_own))
        self.lists = [each.only(~each.are_judged()) for each in lists]

    def __iter__(self) -> Iterator[Suggestion]:
        return (finding for each in self.lists for finding in each.first(None))

    def _contradictions(self) -> LinkList:
        new, added = self._new, set(map(tuple, self._delta.added().tolist()))
        clashes = list(Contradictions(new.entailment))
        brought, others = (
            [each for each in clashes if added.isdisjoint(each.triples) == is_old] for is_old in (False, True)
        )
        # A deleted triple, a new axiom or a blank node can bring one too.
        before = Counter(map(_gist, Contradictions(self._old.entailment) if others else ()))
        for each in others:
            before[_gist(each)] -= 1
            brought += [each] * (before[_gist(each)] < 0)
        # The triple to look at is the added one, unless that only deprecates a term which others still use.
        added -= set(map(tuple, deprecating_triples(new.graph).tolist()))
        unjudged = (each for each in brought if each.triples[0] not in new.judged.by_link)
        turned = [
            replace(each, triples=tuple(sorted(each.triples, key=lambda own: own not in added))) for each in unjudged
        ]
        return ContradictoryTriples(new, turned).matching([], 0)

    def _duplicates(self) -> LinkList:
        found = DuplicatePairs(self._new).matching([], 0).touching(self._is_changed)
        # A new term with just the label of another is worth a look.
        labels = [[self._new.labels.label(self._new.graph.terms[end]) for end in link[::2]] for link in found.links]
        are_namesakes = np.array([bool(first) and first == second for first, second in labels], bool)
        is_new = self._is_new[found.links[:, 0]] | self._is_new[found.links[:, 2]]
        found = found.only(
            (found.scores >= DEFAULT_MIN_SCORE) | (are_namesakes & is_new & (found.scores >= _LEAST_FOR_NAMESAKES))
        )
        if len(found.touching(self._is_new)) == len(found):
            return found
        before = DuplicatePairs(self._old).matching([], DEFAULT_MIN_SCORE).links
        renumbered = np.insert(self._delta.terms[before[:, [0, 2]]], 1, found.links[0, 1], axis=1)
        return found.only(~found.are_among(renumbered))

    def _likely(self, missing: LinkList, is_own: Bools) -> LinkList:
        found, table = PredictedLinks(self._new), self._old.model.table
        found = found.touching(self._is_changed).within(is_own)
        found.kind = "likely"
        found = found.only(~found.are_among(self._delta.links(table.links[table.scores >= DEFAULT_MIN_SCORE])))
        found = found.matching([], DEFAULT_MIN_SCORE)
        # A link and its mirror, such as broader and narrower, are one finding.
        said = set(map(tuple, np.concatenate([self._new.judged.links, missing.links])[:, [0, 2]].tolist()))
        rows = []
        for row, (subject, _, value) in enumerate(found.links.tolist()):
            if (value, subject) not in said:
                said.add((subject, value))
                rows.append(row)
        found = found.only(np.array(rows, np.int64))
        return found.only(~found.are_among(missing.links))


class _MissingLinks(Gaps):
    """The best three values at any score. A rejected one is not replaced, and an accepted one ends the search."""

    def _guesses(self, subjects: Ints, predicate: int) -> tuple[Ints, Floats]:
        state = self._state
        if not state.links.can_rank(2 * predicate):
            return state.graph.links[:0], np.empty(0)
        parts = [self._best_values(subjects, predicate, _LEAST_SCORE)]
        counts = np.bincount(parts[0][0][:, 0], minlength=state.graph.entity_count)
        for some in chunks(subjects[counts[subjects] < GUESSES_A_GAP], _SLOTS_AT_ONCE):
            tail = state.links.tail_scores(some, 2 * predicate)
            best = np.argsort(-tail, axis=1)[:, :GUESSES_A_GAP]
            own = np.column_stack([np.repeat(some, best.shape[1]), np.full(best.size, predicate), best.ravel()])
            parts.append((own, np.take_along_axis(tail, best, axis=1).ravel()))
        links, scores = map(np.concatenate, zip(*parts, strict=True))
        judged = state.judged.only(state.judged.links[:, 1] == predicate)
        spent = np.bincount(judged.links[:, 0], np.where(judged.accepted, GUESSES_A_GAP, 1), state.graph.entity_count)
        kept = (scores > 0) & (rank_in_group(links[:, 0], scores) < GUESSES_A_GAP - spent[links[:, 0]])
        return links[kept], scores[kept]

    def reason(self, link: list[int]) -> str:
        return self._state.explainer.of_link(*link).text


def _gist(clash: Contradiction) -> tuple[str, ...]:
    """Its claim, less what differs between two loads: blank nodes' labels, and counts."""
    return tuple(
        "_" if part.startswith("_:") else part if part[0] == "<" else re.sub(r"[\d,]", "", part) for part in clash.claim
    )
