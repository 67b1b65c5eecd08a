"""Models whose predicted links and scores are set by hand."""

from dataclasses import replace

import numpy as np
import pyoxigraph as ox

from qase_sparql import Engine, Model
from qase_sparql.graph.reading import read_graph
from qase_sparql.graph.w3c import SKOS
from qase_sparql.models.compute.embedding import Embedding
from qase_sparql.models.evidence.reasons import Reasons
from qase_sparql.models.scoring.adapter import AdapterWeights
from qase_sparql.store.sources import load
from qase_sparql.store.terms import COMMON_PREFIXES

BASE = "http://e.org/"
PREFIX = f"PREFIX : <{BASE}> "
SCHEMA_PREFIXES = "".join(f"PREFIX {name}: <{iri}> " for name, iri in (COMMON_PREFIXES | {"skos": SKOS}).items())


def store_of(turtle):
    store = ox.Store()
    store.extend(ox.parse(PREFIX + turtle, ox.RdfFormat.TRIG))
    return store


def model_with(store, predicted, **changes):
    """`predicted` maps "subject predicate object", in local names, to a score."""
    graph = read_graph(load(store))

    def numbered(link):
        subject, predicate, value = (f"<{BASE}{name}>" for name in link.split())
        return graph.term_ids[subject], graph.link_predicate_ids[predicate], graph.term_ids[value]

    return model_of(graph, {numbered(link): score for link, score in predicted.items()}, **changes)


def model_of(graph, predicted, **changes):
    model = Model.untrained(graph, "")
    rows = sorted((p, s, o, score) for (s, p, o), score in predicted.items())
    table = replace(
        model.table,
        links=np.array([(s, p, o) for p, s, o, _ in rows], np.int64).reshape(-1, 3),
        scores=np.array([row[3] for row in rows], np.float32),
        tail_offsets=np.zeros(graph.link_predicate_count, np.float32),
        reason_ids=np.zeros(len(rows), np.int64),
        reasons=Reasons.none(1).rows,
    )
    random = np.random.default_rng(0)
    sizes = (graph.entity_count, 2 * graph.link_predicate_count)
    embedding = Embedding(*(random.standard_normal((size, 4), np.float32) for size in sizes))
    report = replace(model.report, notes=())
    return replace(
        model, table=table, embedding=embedding, adapter=AdapterWeights("affine", (), (), {}), report=report, **changes
    )


def engine_with(turtle, predicted, **changes):
    store = store_of(turtle)
    return Engine(store, model_with(store, predicted, **changes))


def short(term):
    if term is None:
        return None
    value = term.toPython()
    if isinstance(value, str):
        return value.removeprefix(BASE)
    return round(float(value), 6)


def rows(engine, query, **options):
    return [tuple(map(short, row)) for row in engine.query(PREFIX + query, **options)]
