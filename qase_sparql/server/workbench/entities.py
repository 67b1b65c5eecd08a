"""One entity's page, and trying a term that the graph does not have yet."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from qase_sparql.arrays import Ints
from qase_sparql.engine.answering.live import LiveState
from qase_sparql.engine.curation.browsing import entities_matching
from qase_sparql.engine.curation.link_list import LinkList
from qase_sparql.engine.curation.new_terms import TermKind, usual_kinds
from qase_sparql.engine.curation.suggest import EntailedLinks, PredictedLinks
from qase_sparql.engine.curation.triples import TurtleWriter
from qase_sparql.engine.curation.wanted import as_iri
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.errors import OptionError
from qase_sparql.graph.editing import edited
from qase_sparql.server.workbench.rows import Row, named, rows_of
from qase_sparql.store.terms import lexical_form

_MOST_FOUND, _MOST_CERTAIN, _MOST_LIKELY, _MOST_PLACES = 20, 200, 30, 10
_WORTH_READING = 0.02


class NewTerm(Struct):
    """What the curator has typed."""

    label: Annotated[str, Meta(max_length=1000)]
    definition: Annotated[str, Meta(max_length=100_000)] = ""
    iri: Annotated[str, Meta(max_length=2000)] = ""
    kind: Annotated[int, Meta(ge=0)] = 0  # its place among the usual kinds


def search(state: EngineState, text: str) -> list[dict[str, str]]:
    return [named(state, state.graph.terms[each]) for each in entities_matching(state, text)[:_MOST_FOUND]]


def entity(state: EngineState, term: str) -> object:
    graph = state.graph
    if (number := graph.entity_id(term)) < 0:
        raise OptionError(state.unknown_entity(term))
    stored = np.concatenate([graph.links[graph.links[:, end] == number] for end in (0, 2)])
    entailed = [EntailedLinks(state, ends).links for ends in (([number], None, None), (None, None, [number]))]
    values = state.labels.values_of(number)[:_MOST_CERTAIN]
    return {
        "entity": named(state, term),
        "values": [[named(state, graph.predicates[used]), lexical_form(graph.terms[value])] for used, value in values],
        "stored": _certain(state, stored),
        "entailed": _certain(state, np.concatenate(entailed)),
        "likely": rows_of(state, _likely(state, number).only(slice(_MOST_LIKELY))),
    }


def _certain(state: EngineState, links: Ints) -> Row:
    terms, predicates = state.graph.terms, state.entailment.predicates
    links = links[np.sort(np.unique(links, axis=0, return_index=True)[1])]  # a link to itself is found from both ends
    triples = ((terms[s], predicates[p], terms[o]) for s, p, o in links[:_MOST_CERTAIN].tolist())
    return {"total": len(links), "links": [[named(state, term) for term in triple] for triple in triples]}


def _likely(state: EngineState, number: int) -> LinkList:
    found = PredictedLinks(state)
    return found.only((found.links[:, [0, 2]] == number).any(axis=1)).matching([], _WORTH_READING)


def kinds(state: EngineState, _: object) -> list[str]:
    def in_words(kind: TermKind) -> str:
        classes = ", ".join(named(state, each)["label"] for each in kind.classes) or "No class"
        return f"{classes} ({len(kind.members):,} in {kind.namespace})"

    return list(map(in_words, usual_kinds(state)))


def try_term(live: LiveState, state: EngineState, asked: NewTerm) -> object:
    """Nothing is stored. Each link comes with its Turtle, which the page adds to the term's own if it is ticked."""
    label, usual = " ".join(asked.label.split()), usual_kinds(state)
    if not label or asked.kind >= len(usual):
        raise OptionError("A new term needs a label, and a kind of term that the graph has five or more of.")
    iri = as_iri(state, asked.iri.strip()) if asked.iri.strip() else usual[asked.kind].new_iri(label)
    triples, writer = usual[asked.kind].triples(iri, label, asked.definition.strip()), TurtleWriter(state.prefixes)
    supposed = live.supposing(edited(state.graph, dict.fromkeys(triples, True))).in_languages(state.languages)
    places = _likely(supposed, supposed.graph.term_ids[iri]).only(slice(_MOST_PLACES))
    rows = [
        row | {"turtle": writer.link(each)}
        for row, each in zip(rows_of(supposed, places), places.first(None), strict=True)
    ]
    return {
        "term": iri,
        "turtle": "".join(writer.triple(*each) for each in triples),
        "header": writer.header(),
        "rows": rows,
        "namesakes": [
            named(state, state.graph.terms[each]) for each in state.indexes.names.called(label)[:_MOST_FOUND]
        ],
    }
