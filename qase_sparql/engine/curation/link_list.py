"""What the lists of links have in common: narrowing them down, and reading them as suggestions."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, row_keys
from qase_sparql.engine.planning.options import MinScore
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.engine.state.scores import best_set_size, note_on_auto, rounded
from qase_sparql.graph.labels import Labels
from qase_sparql.graph.w3c import SAME_AS, SUBCLASS, owl, rdfs, skos
from qase_sparql.models.verdicts.judged import NO_GUESS
from qase_sparql.models.verdicts.lines import ANY_VALUE, after_action
from qase_sparql.reasoning.axioms import Role
from qase_sparql.store.terms import RESTRICTION_FORMS, in_full, is_iri, split_form

Kind = Literal["predicted", "entailed", "accepted", "missing", "duplicate", "contradiction", "unlikely", "likely"]
Pattern = Sequence[Sequence[int] | None]  # the subjects, predicates and objects that are wanted, or None for any


@dataclass(frozen=True)
class Suggestion:
    """One line of a list. Terms are in N-Triples syntax."""

    subject: str
    predicate: str
    object: str  # empty for a gap with no guess
    score: float
    reason: str
    stored_values: tuple[str, ...]  # what the subject already has for the predicate
    form: str = ""  # `some` or `value` for a restriction, and `replace` for a duplicate that is to be deprecated
    kind: Kind = "predicted"

    @property
    def predicate_with_form(self) -> str:
        return f"{self.predicate} {self.form}" if self.form in RESTRICTION_FORMS else self.predicate

    @property
    def verdict_key(self) -> str:
        """The link as a verdict names it. One with a blank node cannot be named, and has an empty key."""
        value = self.object or ANY_VALUE
        can_be_named = is_iri(self.subject) and (is_iri(value) or value.startswith('"'))
        return after_action((self.subject, self.predicate, value), {"form": self.form}) * can_be_named

    def as_record(self, labels: Labels) -> dict[str, Any]:
        """Its fields, and its terms' labels."""
        terms = {"subject": self.subject, "predicate": self.predicate, "object": self.object}
        return vars(self) | {f"{name}_label": labels.label(term) or "" for name, term in terms.items()}


class LinkList:
    """Scored links, with predicates numbered as the entailment numbers them."""

    kind: Kind = "predicted"
    if_empty = "No link reaches this score."

    def __init__(self, state: EngineState, links: Ints, scores: Floats) -> None:
        self._state = state
        self.links, self.scores = links, rounded(scores)
        self.notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.links)

    def only(self, rows: Ints | Bools | slice) -> Self:
        narrowed = copy.copy(self)
        narrowed.links, narrowed.scores = self.links[rows], self.scores[rows]
        return narrowed

    def matching(self, pattern: Pattern, min_score: MinScore) -> Self:
        """In order."""
        found = self.only(self._reaches(0 if min_score == "auto" else min_score) & self._matches(pattern))._sifted()
        found = found.only(found._order())
        return found._best_set() if min_score == "auto" else found

    def within(self, is_own: Bools) -> Self:
        """`is_own` says of each entity whether it is in the user's namespaces."""
        return self.only(is_own[self.links[:, 0]])

    def _matches(self, pattern: Pattern) -> Bools:
        kept = np.ones(len(self), bool)
        for column, wanted in enumerate(pattern):
            kept &= wanted is None or np.isin(self.links[:, column], wanted)
        return kept

    def _reaches(self, min_score: float) -> Bools:
        return self.scores >= max(min_score, 1e-300)

    def _sifted(self) -> Self:
        """After the tests that cost too much to make on all links."""
        return self

    def are_among(self, links: Ints) -> Bools:
        keys = row_keys(np.concatenate([self.links, links]).T, len(self) + len(links))
        return np.isin(keys[: len(self)], keys[len(self) :])

    def touching(self, is_wanted: Bools) -> Self:
        """With a wanted entity at either end."""
        return self.only(is_wanted[self.links[:, 0]] | is_wanted[self.links[:, 2]])

    def are_judged(self) -> Bools:
        return self.are_among(self._state.judged.links)

    def _order(self) -> Ints:
        return np.lexsort((*self.links.T[::-1], -self.scores))

    def _best_set(self) -> Self:
        best = self.only(slice(best_set_size(self.scores)))
        best.notes += tuple(note_on_auto(best.scores))
        return best

    def first(self, limit: int | None) -> Iterator[Suggestion]:
        return map(self._suggestion, self.links[:limit].tolist(), self.scores[:limit].tolist(), strict=True)

    def reason(self, link: list[int]) -> str:
        return self._state.explainer.of_link(*link).text

    @cached_property
    def _is_concept(self) -> Bools:
        """Or a class. To make two of these the same would merge their labels, so one replaces the other."""
        closure = self._state.entailment.closure
        members = [closure.members(kind) for kind in (skos("Concept"), owl("Class"), rdfs("Class"))]
        in_hierarchy = [
            closure.steps(Role(iri, back)).sources for iri in (SUBCLASS, skos("broader")) for back in (False, True)
        ]
        return np.bincount(np.concatenate(members + in_hierarchy), minlength=len(self._state.graph.terms)) > 0

    def _suggestion(self, link: list[int], score: float) -> Suggestion:
        state, (subject, predicate, value) = self._state, link
        terms, (iri, form) = state.graph.terms, split_form(state.entailment.predicates[predicate])
        stored = tuple(in_full(terms[term]) for term in state.stored_values(subject, predicate) if term != value)
        if iri == SAME_AS and self.kind in ("duplicate", "accepted") and self._is_concept[[subject, value]].all():
            form = "replace"
        shown = "" if value == NO_GUESS else in_full(terms[value])
        return Suggestion(terms[subject], iri, shown, score, self.reason(link), stored, form, self.kind)
