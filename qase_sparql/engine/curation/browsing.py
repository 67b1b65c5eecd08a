"""A long list as a person goes through it: filtered by words, and with links that belong together side by side."""

from typing import Literal

import numpy as np

from qase_sparql.arrays import Bools, Ints, row_keys
from qase_sparql.engine.curation.link_list import LinkList
from qase_sparql.engine.curation.wanted import as_iri
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.names import folded
from qase_sparql.store.terms import local_name, split_form

Grouping = Literal["entity", "reason", "predicate"]
_MOST_WORDS = 20


def filtered(state: EngineState, found: LinkList, text: str) -> LinkList:
    """Each word must be one of the link's terms, as an IRI or a prefixed name, or else a part of one's names."""
    for word in text.split()[:_MOST_WORDS]:
        is_entity, is_predicate = _terms_matching(state, word)
        subjects, predicates, objects = found.links.T
        found = found.only(is_entity[subjects] | is_predicate[predicates] | is_entity[objects])
    return found


def _terms_matching(state: EngineState, word: str) -> tuple[Bools, Bools]:
    """For each term and then for no guess, and for each predicate."""
    graph, texts, iri = state.graph, state.indexes.names.texts, as_iri(state, word)
    properties = [split_form(each)[0] for each in state.entailment.predicates]
    is_entity = np.zeros(len(graph.terms) + 1, bool)
    if iri in graph.term_ids or iri in properties:
        is_entity[graph.term_ids.get(iri, -1)] = iri in graph.term_ids
        return is_entity, np.array([each == iri for each in properties], bool)
    part, start = folded(word).strip("“”"), iri[:-1] if ":" in word else " "
    is_entity[: len(texts)] = [
        part in text or term.startswith(start) for text, term in zip(texts, graph.terms, strict=False)
    ]
    names = (
        folded(f"{local_name(each)} {state.labels.label(each) or ''} {form}")
        for each, form in map(split_form, state.entailment.predicates)
    )
    return is_entity, np.array(
        [part in name or each.startswith(start) for name, each in zip(names, properties, strict=True)], bool
    )


def entities_matching(state: EngineState, text: str) -> list[int]:
    """Those with just this name first, and then those with the shortest names."""
    names = state.indexes.names
    is_found, exact = np.ones(len(names.texts), bool), names.called(text)
    for word in text.split()[:_MOST_WORDS]:
        is_found &= _terms_matching(state, word)[0][: len(names.texts)]
    return sorted(np.flatnonzero(is_found).tolist(), key=lambda entity: (entity not in exact, len(names.texts[entity])))


class Groups:
    """The links of a list, group by group. The group with the best link comes first."""

    def __init__(self, state: EngineState, found: LinkList, grouping: Grouping | None, only: str = "") -> None:
        """With no grouping, all are one group. `only` is the name of the one to keep."""
        self._state, keys = state, _group_keys(state, found.links, grouping)
        if only:
            rule, _, term = only.partition(" ")
            ids = state.graph.term_ids.get(term, -2), state.entailment.predicate_ids.get(term, -2)
            is_kept = (keys[:, :2] == ids).any(axis=1) & (keys[:, 2] == (int(rule) if rule.isdecimal() else -1))
            found, keys = found.only(is_kept), keys[is_kept]
        _, firsts, numbers = np.unique(row_keys(keys.T, len(found)), return_index=True, return_inverse=True)
        order = np.argsort(firsts[numbers], kind="stable")
        self.found, self.starts = found.only(order), np.flatnonzero(np.diff(numbers[order], prepend=-1))
        self.sizes: Ints = np.diff(self.starts, append=len(found))
        self._keys: Ints = keys[order[self.starts]]

    def of_row(self, row: int) -> int:
        return int(self.starts.searchsorted(row, side="right")) - 1

    def shared_term(self, group: int) -> str:
        entity, predicate, _ = map(int, self._keys[group])
        terms, predicates = self._state.graph.terms, self._state.entailment.predicates
        return terms[entity] if entity >= 0 else predicates[predicate] if predicate >= 0 else ""

    def name(self, group: int) -> str:
        """The same in every state of the graph."""
        return f"{self._keys[group, 2]} {self.shared_term(group)}"


def _group_keys(state: EngineState, links: Ints, grouping: Grouping | None) -> Ints:
    """For each link, the entity, the predicate and the rule that its group shares; -1 for those that it does not."""
    keys, (subjects, predicates, objects) = np.full(links.shape, -1), links.T
    if grouping == "entity":  # the end that more of the links have
        counts = np.bincount(np.append(subjects, objects[objects >= 0]), minlength=1)
        keys[:, 0] = np.where((objects >= 0) & (counts[objects] > counts[subjects]), objects, subjects)
    elif grouping:
        keys[:, 1] = predicates
    if grouping == "reason" and state.model.adapter:
        keys[:, 2] = state.indexes.verdict_applier.rules_of(links)
    return keys
