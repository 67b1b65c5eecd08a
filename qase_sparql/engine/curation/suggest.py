"""The whole graph's predicted links, its accepted ones and its entailed ones."""

from typing import Self

import numpy as np

from qase_sparql.engine.curation.duplicates import repeat_stored_links
from qase_sparql.engine.curation.link_list import LinkList, Pattern
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.engine.state.explain import ACCEPTED_REASON
from qase_sparql.errors import TooCostlyError
from qase_sparql.graph.deprecation import IS_REPLACED_BY
from qase_sparql.graph.w3c import SAME_AS
from qase_sparql.models.scoring.calibration import HIGHEST_SCORE
from qase_sparql.models.verdicts.lines import ANY_VALUE, Verdict
from qase_sparql.reasoning.domains import Domain
from qase_sparql.store.terms import shorten, split_form
from qase_sparql.wording import counted

_MOST_ENTAILED = 10_000_000


class PredictedLinks(LinkList):
    """Best first."""

    def __init__(self, state: EngineState) -> None:
        table = state.model.table
        is_live = ~state.links.is_deprecated[table.links[:, [0, 2]]].any(axis=1)
        is_listed = (table.scores >= table.listing_floor) & is_live
        super().__init__(state, table.links[is_listed], table.scores[is_listed])
        self.if_empty = " ".join(state.model.report.notes) or self.if_empty

    def _sifted(self) -> Self:
        found = self.only(~self._state.entailment.holds(self.links))
        if len(found) and (repeats := repeat_stored_links(self._state, found.links)).any():
            found, said = found.only(~repeats), counted(int(repeats.sum()), "link")
            found.notes += (f"Left out, for repeating a stored link under another IRI: {said}. See `duplicates`.",)
        return found


class AcceptedLinks(LinkList):
    """Those that a person has accepted, and that are not yet stored."""

    kind, if_empty = "accepted", "No accepted link is left to be stored."

    def __init__(self, state: EngineState) -> None:
        judged = state.judged
        links = judged.links[np.array([_is_to_be_stored(each) for each in judged.verdicts], bool)]
        super().__init__(state, links, np.full(len(links), HIGHEST_SCORE))
        if lost := sum(map(_is_to_be_stored, state.verdicts.values())) - len(links):
            self.notes = (f"Left out, for a term that the graph lacks: {counted(lost, 'accepted link')}.",)
        graph, same_as = state.graph, state.entailment.predicate_ids[SAME_AS]
        replaced = graph.links_of(graph.link_predicate_ids.get(IS_REPLACED_BY, -1)).copy()
        replaced[:, 1] = same_as
        is_new = ~self.are_among(np.concatenate([graph.links, graph.values, replaced]))
        self.links, self.scores = self.links[is_new], self.scores[is_new]

    def reason(self, link: list[int]) -> str:
        return ACCEPTED_REASON


def _is_to_be_stored(verdict: Verdict) -> bool:
    return bool(verdict.accepted) and not verdict.is_about_stored_triple and verdict.link[2] != ANY_VALUE


class EntailedLinks(LinkList):
    """Those that could be written into the graph: with no blank node, and no restriction that a class inherits."""

    kind, if_empty = "entailed", "No link is entailed that is not stored."

    def __init__(self, state: EngineState, pattern: Pattern) -> None:
        """The pattern bounds the work, since all links of a deep hierarchy may be too many."""
        entailment, (subjects, predicates, objects) = state.entailment, pattern
        parts, count = [state.graph.links[:0]], 0
        for predicate in predicates or range(len(entailment.predicates)):
            if entailment.adds_to(predicate) and not split_form(entailment.predicates[predicate])[1]:
                relation = 2 * predicate + (subjects is None and objects is not None)
                sources = np.array(subjects or objects or entailment.sources(relation), np.int64)
                for _, pairs in entailment.in_batches(sources, relation):
                    links = (pairs.reversed if relation % 2 else pairs).as_links(predicate)
                    parts.append(links[state.graph.between_named(links)])
                    if (count := count + len(pairs)) > _MOST_ENTAILED:
                        raise TooCostlyError(
                            f"Over {_MOST_ENTAILED:,} links are entailed. Name a subject or an object."
                        )
        links = np.concatenate(parts)
        super().__init__(state, links, np.ones(len(links)))
        self.notes = (*state.notes_on_chains(), *map(self._on_domain, entailment.fixpoint.disobeyed_domains))

    def _on_domain(self, domain: Domain) -> str:
        said = " ".join(shorten(term, self._state.prefixes) for term in domain.statement)
        cases = len(domain.members) + len(domain.exceptions)
        return f"{said} is not applied: {len(domain.exceptions):,} of {cases:,} entities have another class."

    def _best_set(self) -> Self:
        return self

    def reason(self, link: list[int]) -> str:
        return self._state.explainer.citer.proof(*link).text
