"""Stored links that are more likely wrong than right, where there is a better value or a reason to give."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qase_sparql.arrays import Bools, Ints, distinct
from qase_sparql.deadline import Deadline
from qase_sparql.engine.curation.link_list import LinkList
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.graph import Graph
from qase_sparql.models.compute.parallel import in_parallel, one_by_one
from qase_sparql.models.evidence.evidence_set import EvidenceSet
from qase_sparql.models.evidence.protocol import FitContext
from qase_sparql.models.evidence.reasons import Reason
from qase_sparql.models.refresh.refresher import view_of
from qase_sparql.models.scoring.doubts import FOLDS, Trials, fold_numbers, try_links, weighed
from qase_sparql.models.text.graph_text import GraphText
from qase_sparql.reasoning.derived_links import with_derived_links
from qase_sparql.reasoning.pairs import Pairs
from qase_sparql.store.terms import RDF_TYPE

_FEWEST_OBJECTS = 50  # with a class; fewer show no rule


class UnlikelyLinks(LinkList):
    """Least likely first. It trains nothing."""

    kind = "unlikely"

    def __init__(self, state: EngineState, deadline: Deadline, stage: Callable[[str, int], Callable[[], None]]) -> None:
        super().__init__(state, state.graph.links[:0], np.empty(0))
        if parts := _all_trials(state, deadline, stage("Hiding each link in turn", FOLDS)):
            trials, scores = weighed(parts)
            trials, scores = trials.only(scores < 0.5), scores[scores < 0.5]
            is_explained = trials.has_good_rival | _have_odd_class(state.evidence_graph, trials.links)
            self._trials = trials = trials.only(is_explained)
            self._rows = {tuple(link): row for row, link in enumerate(trials.links.tolist())}
            super().__init__(state, trials.links, scores[is_explained])
        if deadline.passed:
            checked = sum(len(part.links) for part in parts)
            self.notes = (f"The time limit came when {checked:,} links had been tried. Others may look wrong too.",)

    def _order(self) -> Ints:
        return super()._order()[::-1]

    def reason(self, link: list[int]) -> str:
        (subject, predicate, value), explainer = link, self._state.explainer
        row, name = self._rows[tuple(link)], explainer.citer.name
        if not self._trials.has_good_rival[row]:
            return f"No other value of {explainer.citer.predicate(2 * predicate)} has a class that {name(value)} has."
        rival = int(self._trials.rivals[row])
        why = explainer.in_words(Reason.from_row(self._trials.reasons[row]), subject, rival)
        return f"The graph points to {name(rival)} instead. {why.text if why else ''}".strip()


def _all_trials(state: EngineState, deadline: Deadline, advance: Callable[[], None]) -> list[Trials]:
    model, whole = state.model, state.evidence_graph
    graph, view = whole.stated, view_of(model, whole, GraphText(whole), state.device)
    folds = fold_numbers(graph, view.is_deprecated)

    def of_fold(number: int) -> list[Trials]:
        assert model.adapter
        if deadline.passed:
            return []
        thinned = with_derived_links(graph.with_links(graph.links[folds != number]))
        hidden = graph.links[(folds == number) & ~thinned.has_links(graph.links)]  # an entailed link is right
        own = replace(view, graph=thinned, confidence_scale=1)
        evidence = EvidenceSet.load(model.sources, own, FitContext(one_by_one))
        found = [
            try_links(evidence, model.adapter, model.calibration, whole, hidden[hidden[:, 1] == predicate])
            for predicate in distinct(hidden[:, 1]).tolist()
            if model.calibration.predicts(predicate) and not deadline.passed
        ]
        advance()
        return found

    return [part for found in in_parallel(of_fold, range(FOLDS)) for part in found]


def _have_odd_class(graph: Graph, links: Ints) -> Bools:
    """Whether each link's object has classes, none of which another object of its predicate has."""
    members, _, kinds = graph.links_of(graph.link_predicate_ids.get(RDF_TYPE, -1)).T
    classes, is_odd = Pairs.of(members, kinds), np.zeros(len(links), bool)
    for predicate in distinct(links[:, 1]).tolist():
        objects = graph.links_of(predicate)[:, 2]
        own = Pairs.of(objects, objects).then(classes)
        if len(typed := distinct(own.sources)) >= _FEWEST_OBJECTS:
            usual = own.sources[np.bincount(own.targets)[own.targets] > 1]
            is_odd |= (links[:, 1] == predicate) & np.isin(links[:, 2], np.setdiff1d(typed, usual))
    return is_odd
