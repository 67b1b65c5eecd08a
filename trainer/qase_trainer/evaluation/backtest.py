"""What a model would have found of the links that a graph's own next release added.

The model gets a working copy: the old release, and of each new entity its text and classes.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyoxigraph as ox

from qase_sparql.arrays import Bools, Ints
from qase_sparql.engine.answering.answerer import Answerer
from qase_sparql.engine.curation.link_list import LinkList
from qase_sparql.engine.curation.suggest import PredictedLinks
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.deprecation import deprecated_terms
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.text_nodes import TO_TEXT_NODE
from qase_sparql.graph.views import viewed
from qase_sparql.graph.views.restrictions import as_pattern
from qase_sparql.models.report import DEFAULT_MIN_SCORE
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.terms import RDF_TYPE
from qase_trainer.evaluation.metrics import ranks, summed_up
from qase_trainer.evaluation.queries import predictions
from qase_trainer.hiding.folds import pair_keys
from qase_trainer.runtime.progress import Progress

_RANKING_DEPTH = 100
_MOST_SLOTS = 5000  # of each kind; a sample of this size gives the same figures
_EXAMPLES = 5


@dataclass(frozen=True)
class Figures:
    """For some of the links that the new release added."""

    links: int
    mrr: float | None
    hits_at_1: float | None
    hits_at_10: float | None
    suggested: int  # at the default score
    confirmed: int  # of those, by the new release
    promised: float  # the sum of their scores: how many should be true


@dataclass(frozen=True)
class Example:
    """One link, in N-Triples syntax."""

    subject: str
    predicate: str
    object: str
    score: float
    reason: str


@dataclass(frozen=True)
class Outcome:
    """For one kind of link."""

    overall: Figures
    predicates: dict[str, Figures]
    hits: list[Example]  # suggested, and added
    unconfirmed: list[Example]  # suggested, and not added
    misses: list[Example]  # added, and not suggested


@dataclass(frozen=True)
class Backtest:
    """Arrivals are the links of new entities. The added links join two old ones."""

    new_entities: int
    arrivals: Outcome
    added: Outcome
    untested: dict[str, int]  # the new links that could not be tested, by the reason


def add_newcomers(old: EmbeddedStore, old_graph: Graph, new: EmbeddedStore) -> set[str]:
    """Makes the old release the working copy. Gives the new entities."""
    triples = list(new.quads.quads_for_pattern(None, None, None, ox.DefaultGraph()))
    subjects = {str(quad.subject) for quad in triples if isinstance(quad.subject, ox.NamedNode)}
    newcomers = subjects - old_graph.term_ids.keys()
    own = [quad for quad in triples if str(quad.subject) in newcomers]
    text_nodes = {quad.object for quad in own if str(quad.predicate) in TO_TEXT_NODE}
    own += [quad for quad in triples if quad.subject in text_nodes]
    given = (*TO_TEXT_NODE, RDF_TYPE)
    old.quads.extend(quad for quad in own if isinstance(quad.object, ox.Literal) or str(quad.predicate) in given)
    return newcomers - set(map(str, text_nodes))


def backtest(state: EngineState, newcomers: set[str], new: Graph, progress: Progress) -> Backtest:
    """`state` is of the working copy."""
    graph, new = state.graph, viewed(new, state.graph.views)
    is_new = np.isin(np.arange(graph.entity_count), [graph.term_ids[iri] for iri in newcomers if iri in graph.term_ids])
    is_retired = state.links.is_deprecated.copy()
    is_retired[[graph.term_ids[iri] for iri in _deprecated_iris(new) if iri in graph.term_ids]] = True
    known = graph.links_from(new)
    truth, pairs = known[~graph.has_links(known)], pair_keys(graph, graph.links)

    def exclusions(links: Ints) -> tuple[Bools, Bools, Bools]:
        has_retired = is_retired[links[:, 0]] | is_retired[links[:, 2]]
        is_restated = ~has_retired & (np.isin(pair_keys(graph, links), pairs) | (links[:, 0] == links[:, 2]))
        return has_retired, is_restated, ~has_retired & ~is_restated & state.entailment.holds(links)

    def is_of_kind(links: Ints, has_newcomer: bool) -> Bools:
        return np.asarray(~np.any(exclusions(links), axis=0) & (is_new[links[:, [0, 2]]].any(axis=1) == has_newcomer))

    between_named, (retired, restated, entailed) = int(new.between_named(new.links).sum()), exclusions(truth)
    untested = {
        "the working copy lacks one of their terms": between_named - len(known),
        "they have a deprecated term": int(retired.sum()),
        "a stored link joins the same two entities": int(restated.sum()),
        "they were entailed already": int(entailed.sum()),
        "they have a blank node, and may be old": len(new.links) - between_named,
    }
    suggested, outcomes = PredictedLinks(state).matching([], DEFAULT_MIN_SCORE), []
    for has_newcomer in (True, False):
        own = suggested.only(is_of_kind(suggested.links, has_newcomer))
        outcomes.append(_outcome(state, truth[is_of_kind(truth, has_newcomer)], own, is_new, progress))
    return Backtest(len(newcomers), outcomes[0], outcomes[1], {why: count for why, count in untested.items() if count})


def _deprecated_iris(graph: Graph) -> Iterator[str]:
    return (graph.terms[number] for number in np.flatnonzero(deprecated_terms(graph)[: graph.named_count]))


def _outcome(state: EngineState, truth: Ints, suggested: LinkList, is_new: Bools, progress: Progress) -> Outcome:
    graph, found = state.graph, _ranks(state, truth, is_new, progress)
    is_true = np.isin(graph.link_keys(suggested.links), graph.link_keys(truth))

    def figures(predicates: list[int]) -> Figures:
        own, listed = [rank for each in predicates for rank in found[each]], np.isin(suggested.links[:, 1], predicates)
        summary = summed_up(np.array(own)) if own else {}
        mrr, first, tenth = (round(summary[name], 3) if own else None for name in ("mrr", "hits@1", "hits@10"))
        counts = int(listed.sum()), int(is_true[listed].sum()), round(float(suggested.scores[listed].sum()), 1)
        return Figures(int(np.isin(truth[:, 1], predicates).sum()), mrr, first, tenth, *counts)

    def examples(links: LinkList) -> list[Example]:
        """Spread evenly over the list."""
        spread = links.only(np.unique(np.linspace(0, len(links) - 1, min(_EXAMPLES, len(links))).astype(np.int64)))
        return [
            Example(each.subject, each.predicate_with_form, each.object, each.score, each.reason)
            for each in spread.first(None)
        ]

    missed = truth[~np.isin(graph.link_keys(truth), graph.link_keys(suggested.links))]
    missed = missed[:: len(missed) // _EXAMPLES + 1].tolist()
    terms = [(graph.terms[subject], graph.predicates[used], graph.terms[value]) for subject, used, value in missed]
    used = np.unique(np.append(truth[:, 1], suggested.links[:, 1])).tolist()
    by_predicate = {graph.predicates[each]: figures([each]) for each in used}
    return Outcome(
        overall=figures(used),
        predicates=dict(sorted(by_predicate.items(), key=lambda item: -item[1].links)),
        hits=examples(suggested.only(is_true)),
        unconfirmed=examples(suggested.only(~is_true)),
        misses=[Example(*link, state.score(*link), "") for link in terms],
    )


def _ranks(state: EngineState, truth: Ints, is_new: Bools, progress: Progress) -> dict[int, list[float]]:
    """By predicate. A link is looked for from its subject, or from its object if only that is new."""
    terms, slots = state.graph.terms, defaultdict[tuple[int, str], list[str]](list)
    for subject, predicate, value in truth.tolist():
        verb = state.graph.predicates[predicate]
        if is_new[value] and not is_new[subject]:
            slots[predicate, as_pattern("?x", verb, terms[value])].append(terms[subject])
        else:
            slots[predicate, as_pattern(terms[subject], verb, "?x")].append(terms[value])
    asked = random.Random(0).sample(list(slots), min(len(slots), _MOST_SLOTS))
    answerer, advance = Answerer(state), progress.stage("Ranking the new links", len(asked))
    found = defaultdict[int, list[float]](list)
    for predicate, pattern in asked:
        options = Options(min_score=0, top_k=_RANKING_DEPTH + len(answers := slots[predicate, pattern]), method="cqd-a")
        found[predicate] += ranks(predictions(answerer, f"SELECT ?x {{ {pattern} }}", options)[0], answers).tolist()
        advance()
    return found
