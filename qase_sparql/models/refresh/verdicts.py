"""Links that a person has accepted or rejected, and what those verdicts say of the other scores."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, find
from qase_sparql.errors import SourceError
from qase_sparql.graph.graph import Graph
from qase_sparql.models.evidence.reasons import ACCEPTED, SOURCE, Reasons
from qase_sparql.models.model import Model
from qase_sparql.models.report import Judgement, recounted
from qase_sparql.models.scoring.calibration import HIGHEST_SCORE, soft_cap, undo_soft_cap
from qase_sparql.store.literals import stored_spelling
from qase_sparql.store.sources.files import read_text
from qase_sparql.store.terms import is_iri

Verdicts = dict[tuple[str, str, str], bool]  # whether each link was accepted

_IRI, _LITERAL = r"<[^<>\s]*>", r'"(?:[^"\\]|\\.)*"(?:@[A-Za-z0-9-]+|\^\^<[^<>\s]*>)?'
_LINE = re.compile(
    rf"((?i:accept|reject))\s+({_IRI})\s*({_IRI})\s*({_IRI}|{_LITERAL})\s*\.?\s*(?:form=(?:(some|value)|replace))?\s*(#.*)?"
)
_LOG_FACTORS = np.linspace(-3, 3, 121)
_SHARED_DOUBT = 1.5  # how far the log factor of all judged predicates may be from 0, and of one from theirs
_OWN_DOUBT = 0.4
_SLIP = 0.01  # people too are sometimes wrong


def read_verdicts(path: str | os.PathLike[str]) -> Verdicts:
    """One a line: `accept` or `reject`, the link as in N-Triples, and a restriction's form. The last line counts."""
    verdicts = {}
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", read_text(Path(path)))), 1):
        try:
            if found := _LINE.fullmatch(line):
                value = found[4] if is_iri(found[4]) else stored_spelling(found[4])
                verdicts[found[2], f"{found[3]} {found[5] or ''}".strip(), value] = found[1].lower() == "accept"
            elif line and not line.startswith("#"):
                raise SyntaxError
        except SyntaxError:
            raise SourceError(f"{path}, line {number}: expected accept or reject, then a link in N-Triples.") from None
    return verdicts


def numbered(verdicts: Verdicts, graph: Graph, predicates: Mapping[str, int]) -> tuple[Ints, Bools]:
    """The judged links that the graph has the terms for, and whether each was accepted."""
    judged = {
        (graph.entity_id(s), predicates.get(graph.meant_predicate(p), -1), graph.term_ids.get(o, -1)): accepted
        for (s, p, o), accepted in verdicts.items()
    }
    table = np.array([(*link, accepted) for link, accepted in judged.items() if min(link) >= 0], np.int64).reshape(
        -1, 4
    )
    return table[:, :3], table[:, 3] == 1


def with_verdicts(model: Model, graph: Graph, verdicts: Verdicts) -> Model:
    """A rejected link scores 0. An accepted one has the highest score that the graph's own rules allow."""
    judged, accepted = numbered(verdicts, graph, graph.link_predicate_ids)
    is_link = graph.between_named(judged)
    judged, accepted = judged[is_link], accepted[is_link]
    if not len(judged) or not model.adapter:
        return model
    from qase_sparql.models.scoring.constraints import Constraints  # it needs scipy

    table, keys = model.table, graph.link_keys(model.table.links)
    order = np.argsort(keys)
    rows = np.append(order, -1)[find(keys[order], graph.link_keys(judged))]
    is_stored, own_scores = graph.has_links(judged), np.append(table.scores, np.nan)[rows]
    # An accepted link that was since added has no score. Leaving it out would count only the rejections.
    own_scores[is_stored & accepted] = np.median(own_scores[rows >= 0]) if (rows >= 0).any() else np.nan
    scored = ~np.isnan(own_scores)
    factors = _factors(judged[scored, 1], own_scores[scored], accepted[scored], graph.link_predicate_count)
    scores = np.where(
        factors[table.links[:, 1]] == 1,
        table.scores,
        soft_cap(undo_soft_cap(table.scores) * factors[table.links[:, 1]]),
    )

    # The graph's own rules come last, and the accepted links fill their slots.
    fresh, is_accepted = judged[~is_stored], accepted[~is_stored]
    table = replace(table, scores=scores).only(np.delete(np.arange(len(keys)), rows[rows >= 0]))
    scores, own = table.scores.copy(), np.isin(table.links[:, 1], judged[:, 1])
    scores[own] = Constraints(graph, assumed=fresh[is_accepted]).reapplied(table.links[own], scores[own])
    reasons = Reasons.none(len(fresh)).rows
    reasons[:, SOURCE] = ACCEPTED
    verdict_scores = Constraints(graph).reapplied(fresh, HIGHEST_SCORE * is_accepted)
    table = replace(table, scores=scores).extended(fresh, verdict_scores, reasons)
    judgements = {
        graph.predicates[predicate]: Judgement(int((own := judged[:, 1] == predicate).sum()), int(accepted[own].sum()))
        for predicate in np.unique(judged[:, 1]).tolist()
    }
    return replace(model, table=table, report=replace(recounted(model.report, graph, table), judgements=judgements))


def _factors(predicates: Ints, scores: Floats, accepted: Bools, predicate_count: int) -> Floats:
    """For each judged predicate, how many times more is missing than the model took to be."""
    chances = soft_cap(undo_soft_cap(scores)[:, None] * np.exp(_LOG_FACTORS)) * (1 - 2 * _SLIP) + _SLIP
    fit = np.log(np.where(accepted[:, None], chances, 1 - chances))  # [verdicts, factors]
    shared = _LOG_FACTORS[np.argmax(fit.sum(axis=0) - (_LOG_FACTORS / _SHARED_DOUBT) ** 2 / 2)]
    factors = np.ones(predicate_count)
    for predicate in np.unique(predicates):
        own = fit[predicates == predicate].sum(axis=0) - ((_LOG_FACTORS - shared) / _OWN_DOUBT) ** 2 / 2
        factors[predicate] = np.exp(_LOG_FACTORS[np.argmax(own)])
    return factors
