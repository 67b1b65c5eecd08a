"""From the terms that a person types to the part of a list that they want."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qase_sparql.arrays import Bools
from qase_sparql.engine.curation.link_list import Pattern
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.errors import OptionError
from qase_sparql.store.repair import valid_iri
from qase_sparql.store.terms import RESTRICTION_FORMS, quoted, split_form
from qase_sparql.wording import some_of


@dataclass(frozen=True)
class Wanted:
    """A term is an IRI (prefixed, bare or in angle brackets), a label, or a category's text."""

    subject: str | None = None
    predicate: str | None = None
    value: str | None = None
    within: Sequence[str] = ()  # the starts of the IRIs that are the user's own

    def pattern(self, state: EngineState, links_only: bool) -> Pattern:
        subjects = [_entity(state, self.subject, may_be_literal=False)] if self.subject else None
        predicates = _predicates(state, self.predicate, links_only) if self.predicate else None
        return subjects, predicates, [_entity(state, self.value, may_be_literal=True)] if self.value else None


def own_entities(state: EngineState, namespaces: Sequence[str]) -> Bools:
    """For each entity, whether it is in one of these namespaces, or whether none is named."""
    terms = state.graph.terms[: state.graph.entity_count]
    is_own = np.full(len(terms), not namespaces)
    for namespace in namespaces:
        start = as_iri(state, f"{namespace}:" if namespace in state.prefixes else namespace)[:-1]
        if not any(found := [term.startswith(start) for term in terms]):
            raise OptionError(f"No IRI in the graph starts with {start[1:]}, so nothing is within it.")
        is_own |= found
    return is_own


def as_iri(state: EngineState, name: str) -> str:
    prefix, colon, local = name.partition(":")
    if colon and prefix in state.prefixes and not local.startswith("//"):
        return f"<{state.prefixes[prefix]}{local}>"
    iri = name.removeprefix("<").removesuffix(">")
    with contextlib.suppress(ValueError):
        return str(valid_iri(iri))
    return f"<{iri}>"


def _entity(state: EngineState, name: str, may_be_literal: bool) -> int:
    graph, iri = state.graph, as_iri(state, name)
    found = [graph.entity_id(iri), graph.entity_id(name)]
    if may_be_literal:
        found += [graph.entity_id(quoted(name)), _literal_id(state, name)]
    if max(found) >= 0:
        return next(number for number in found if number >= 0)
    if not (called := state.indexes.names.called(name)):
        raise OptionError(state.unknown_entity(iri if ":" in name and " " not in name else quoted(name)))
    return _the_one(state, name, called)


def _literal_id(state: EngineState, name: str) -> int:
    """Of one in N-Triples syntax, however it is spelled."""
    with contextlib.suppress(SyntaxError):
        return state.graph.term_id(name) if name.startswith('"') else -1
    return -1


def _predicates(state: EngineState, name: str, links_only: bool) -> list[int]:
    """A property stands for its restrictions too."""
    ids, iri = state.entailment.predicate_ids, as_iri(state, name)
    properties = {split_form(each)[0] for each in ids}
    if iri not in properties:
        called = [each for each in state.indexes.names.called(name) if state.graph.terms[each] in properties]
        iri = state.graph.terms[_the_one(state, name, called)] if called else iri
    forms = [iri, *(f"{iri} {form}" for form in RESTRICTION_FORMS)]
    if not (found := [ids[each] for each in forms if each in ids and (not links_only or state.is_link(each))]):
        raise OptionError(state.unknown_predicate(iri))
    return found


def _the_one(state: EngineState, name: str, called: list[int]) -> int:
    """A term in use comes before a deprecated one, and its own label before another's synonym."""
    terms, labels = state.graph.terms, state.labels
    called = [each for each in called if not state.links.is_deprecated[each]] or called
    called = [each for each in called if (labels.label(terms[each]) or "").casefold() == name.casefold()] or called
    if len(called) > 1:
        choices = some_of(labels.say(terms[each]) for each in called)
        raise OptionError(f"Several terms are called {quoted(name)}: {choices}. Give an IRI.")
    return called[0]
