"""A store with its graph and its model: all that answers are drawn from."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from qase_grammar.vocabulary import Vocabulary
from qase_sparql.arrays import Ints, spread
from qase_sparql.engine.state.explain import Explainer
from qase_sparql.engine.state.indexes import Indexes
from qase_sparql.engine.state.link_index import LinkIndex
from qase_sparql.engine.state.scores import decimal
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.labels import Labels, user_languages
from qase_sparql.graph.views import viewed
from qase_sparql.models.model import Model
from qase_sparql.models.report import less_settled
from qase_sparql.models.scoring.table import LinkTable
from qase_sparql.models.verdicts.judged import Judged
from qase_sparql.models.verdicts.lines import Verdicts, parse_verdicts
from qase_sparql.reasoning.entailment import Entailment
from qase_sparql.store.base import Call, Store
from qase_sparql.store.terms import (
    COMMON_PREFIXES,
    RESTRICTION_FORMS,
    VOCABULARY_PREFIXES,
    local_name,
    shorten,
    split_form,
)
lazy from qase_sparql.models.cones.predictor import ConePredictor  # only now is torch needed
lazy from qase_sparql.models.scoring.constraints import Constraints  # it needs scipy

NAMESPACE = "urn:qase:"
_CACHED_LOOKUPS = 256


def default_prefixes(store: Store, graph: Graph | None = None) -> dict[str, str]:
    """Those that a query may use without a PREFIX line. Schema.org has two namespaces, and the graph says which."""
    counts = np.add(graph.from_terms(_schema_org_terms), _in_schema_org(graph.predicates)) if graph else (0, 0)
    secure, plain = counts
    schema = {"schema": "http://schema.org/"} if plain > secure else {}
    return COMMON_PREFIXES | VOCABULARY_PREFIXES | schema | dict(store.prefixes) | {"qase": NAMESPACE}


def _schema_org_terms(graph: Graph) -> list[int]:
    return _in_schema_org(graph.terms[: graph.named_count])


def _in_schema_org(iris: list[str]) -> list[int]:
    return [sum(iri.startswith(start) for iri in iris) for start in ("<https://schema.org/", "<http://schema.org/")]


class EngineState:
    """It never changes. A change to the data, the model or the verdicts makes a new one."""

    def __init__(
        self, store: Store, graph: Graph, model: Model, device: str = "auto", verdicts: Verdicts | None = None
    ) -> None:
        """The model must be that of this graph. It says which views the graph is seen by."""
        self.store, self.graph, self.device = store, viewed(graph, model.views), device
        self.entailment, self.prefixes = Entailment(self.graph), default_prefixes(store, graph)
        self.indexes, self.languages = Indexes(self.graph, model, self.prefixes), user_languages()
        self._unjudged_model, self._carried = model, parse_verdicts("\n".join(model.verdicts), "The model's verdicts")
        self._lookups: dict[str, Ints] = {}
        self._judge(verdicts or {})

    def _judge(self, verdicts: Verdicts) -> None:
        self.verdicts, self.judged = verdicts, Judged.of(verdicts, self.entailment)
        learned = Judged.of(self._carried | verdicts, self.entailment) if self._carried else self.judged
        model = self._unjudged_model
        self.has_verdicts = bool(len(learned) and model.adapter)
        model = self.indexes.verdict_applier.applied(self.judged, learned) if self.has_verdicts else model
        self.model = replace(model, report=less_settled(model.report, model.table, self.entailment))
        self.links = LinkIndex(self.entailment, self.model, self.device)

    def with_verdicts(self, verdicts: Verdicts) -> EngineState:
        """Quick, since it shares all that they do not change."""
        state = self._copy()
        state._judge(verdicts)
        return state

    def with_store(self, store: Store) -> EngineState:
        """For a store that may be ahead of the graph: see `Backlog`."""
        state = copy.copy(self)
        state.store, state._lookups = store, {}
        return state

    def in_languages(self, languages: tuple[str, ...]) -> EngineState:
        """With labels and reasons for a reader of these."""
        state = self._copy()
        state.languages = languages
        return state

    def _copy(self) -> EngineState:
        state = copy.copy(self)
        for name in ("explainer", "constraints", "judged_keys"):
            vars(state).pop(name, None)
        return state

    @cached_property
    def certain_links(self) -> LinkIndex:
        """The stored and entailed ones."""
        return LinkIndex(self.entailment, replace(self.model, table=LinkTable.empty(self.graph.link_predicate_count)))

    @cached_property
    def evidence_graph(self) -> Graph:
        return self.model.evidence_graph(self.graph)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        restrictions = defaultdict[str, dict[str, str]](dict)
        for predicate in self.graph.link_predicate_ids:
            if form := split_form(predicate)[1]:
                restrictions[RESTRICTION_FORMS[form]][split_form(predicate)[0]] = predicate
        return Vocabulary(self.entailment.has_links, frozenset(self.graph.views.categories), dict(restrictions))

    @property
    def labels(self) -> Labels:
        return self.indexes.labels(self.languages)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.links, self.evidence_graph, self.labels)

    @cached_property
    def cones(self) -> ConePredictor:
        assert self.model.cones
        return ConePredictor(self.model.cones, self.model.calibration, self.evidence_graph.adjacency, self.device)

    @cached_property
    def constraints(self) -> Constraints:
        """With the accepted links filling their slots."""
        links = self.judged.links
        return Constraints(self.evidence_graph, links[self.judged.accepted & self.graph.could_be_predicted(links)])

    @cached_property
    def judged_keys(self) -> Ints:
        return self.graph.link_keys(self.judged.links[self.graph.could_be_predicted(self.judged.links)])

    def is_link(self, predicate: str) -> bool:
        return self.entailment.has_links(predicate)

    def unknown_predicate(self, predicate: str) -> str:
        if predicate in self.graph.predicate_ids:
            return f"{shorten(predicate, self.prefixes)} has only free text or numbers, which are never predicted."
        if self.graph.meant_predicate(predicate) != predicate:
            return f"{shorten(predicate, self.prefixes)} is used only in restrictions, as the value of owl:onProperty."
        names = {local_name(iri).lower(): split_form(iri)[0] for iri in self.graph.predicates}
        close = get_close_matches(local_name(predicate).lower(), names, n=1, cutoff=0.7)
        hint = f" Did you mean {shorten(names[close[0]], self.prefixes)}?" if close else ""
        return f"The graph has no predicate {shorten(predicate, self.prefixes)}.{hint}"

    def unknown_entity(self, entity: str) -> str:
        return f"The graph has no entity {shorten(entity, self.prefixes)}."

    def notes_on_chains(self) -> Iterator[str]:
        for head, *_ in sorted(self.entailment.fixpoint.cut_chains):
            yield f"A property chain of {shorten(head, self.prefixes)} is too large, so some links are not entailed."

    def stored_values(self, subject: int, predicate: int) -> list[int]:
        edges = self.certain_links.edges(2 * predicate)
        rows = spread(*edges.spans(np.array([subject])))[1]
        return list(edges.targets[rows if edges.is_entailed is None else rows[~edges.is_entailed[rows]]].tolist())

    def stored_terms(self, select: str, call: Call) -> Ints:
        """The graph's terms that a SELECT of one column gives, sorted."""
        if (found := self._lookups.get(select)) is None:
            ids = self.graph.term_ids
            terms = self.store.select(select, call)
            found = np.sort(np.array([ids[term] for term in terms if term in ids], dtype=np.int64))
            if len(self._lookups) >= _CACHED_LOOKUPS:
                self._lookups.clear()
            self._lookups[select] = found
        return found

    def score(self, subject: str, predicate: str, value: str) -> float:
        """1 for a stored or entailed triple, and else the link's score."""
        return float(decimal(self._unrounded_score(subject, predicate, value)))

    def score_as_decimal(self, subject: str, predicate: str, value: str) -> str:
        return decimal(self._unrounded_score(subject, predicate, value), for_store=True)

    def scores_as_decimals(self, subjects: Sequence[str], predicate: str, values: Sequence[str]) -> list[str]:
        """As `score_as_decimal`, for many links of one predicate."""
        graph, number, scores = self.graph, self._predicate_number(predicate), np.zeros(len(subjects))
        sources = np.array([graph.term_ids.get(each, -1) for each in subjects], np.int64)
        targets = np.array(list(map(graph.term_id, values)), np.int64)
        if number is not None and len(rows := np.flatnonzero(np.minimum(sources, targets) >= 0)):
            if (edges := self.links.edges(2 * number)).lacks_entailed:
                return [
                    self.score_as_decimal(each, predicate, value) for each, value in zip(subjects, values, strict=True)
                ]
            scores[rows] = self.links.scores(edges, sources[rows], 2 * number, targets[rows])
        return [decimal(score, for_store=True) for score in scores.tolist()]

    def _predicate_number(self, predicate: str) -> int | None:
        meant = predicate if self.is_link(predicate) else self.graph.meant_predicate(predicate)
        return self.entailment.predicate_ids.get(meant)

    def _unrounded_score(self, subject: str, predicate: str, value: str) -> float:
        number = self._predicate_number(predicate)
        source, target = self.graph.term_ids.get(subject, -1), self.graph.term_id(value)
        return 0.0 if number is None or min(source, target) < 0 else self.links.score(source, number, target)
