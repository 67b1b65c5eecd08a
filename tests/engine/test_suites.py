"""The W3C query suites and real queries: the product gives what bare pyoxigraph gives."""

import random
import re
from collections import Counter

import pyoxigraph as ox
import pytest

from qase_sparql import QaseError
from qase_sparql.engine.answering.answerer import Answerer
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.reading import read_graph
from qase_sparql.store.base import TSV
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.sources import load
from tests.handmade import model_of
from tests.w3c import Manifests, path_of, read

# The folder `service` is left out: its queries name outside hosts, to which the product makes no request.
CHANGING = re.compile(r"(?i)\b(RAND|NOW|UUID|STRUUID|BNODE)\s*\(")


def answerer_with_guesses(store, count):
    graph, dice = read_graph(EmbeddedStore(store)), random.Random(0)
    links = graph.links[graph.between_named(graph.links)].tolist()
    guesses = (
        {
            (dice.choice(links)[0], predicate, value): 0.9
            for _, predicate, value in dice.choices(links, k=count)
            if links
        }
        if links
        else {}
    )
    for link in links:
        guesses.pop(tuple(link), None)
    return Answerer(EngineState(EmbeddedStore(store), graph, model_of(graph, guesses)))


def comparable(body, is_graph, text):
    if is_graph:
        dataset = ox.Dataset(ox.parse(body, ox.RdfFormat.N_TRIPLES))
        dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
        return set(dataset)
    # pyoxigraph gives the columns of SELECT * in alphabetical order, and we in the query's.
    rows = [line.split("\t") for line in body.decode().removesuffix("\n").split("\n")]
    header, *lines = ("\t".join(cell for _, cell in sorted(zip(rows[0], row, strict=True))) for row in rows)
    return (header, len(lines)) if CHANGING.search(text) else (header, Counter(lines))


def check(answerer, store, text):
    """Returns the number of predicted rows, or None if pyoxigraph itself fails on the query."""
    try:
        result = store.query(text)
        is_graph = isinstance(result, ox.QueryTriples)
        bare = result.serialize(format=ox.RdfFormat.N_TRIPLES if is_graph else ox.QueryResultsFormat.TSV)
    except SyntaxError, RuntimeError:
        return None
    plan, media_type = answerer.plan(text), "application/n-triples" if is_graph else TSV
    exact, hybrid = (answerer.answer(plan, Options(mode), media_type).body for mode in ("exact", "hybrid"))
    assert comparable(exact, is_graph, text) == comparable(bare, is_graph, text), text
    predicted = hybrid.count(b'\t"cqd-a"\n')
    if plan.selection:
        lines = hybrid.split(b"\n")[: -1 - predicted - hybrid.count(b'\t"entailed"\n')]
        hybrid = b"".join(
            re.sub(rb'\t?(1\.0\t"stored"|\?qase_score\t\?qase_source)$', b"", line) + b"\n" for line in lines
        )
    assert comparable(hybrid, is_graph, text) == comparable(bare, is_graph, text), text
    return predicted


def test_w3c_evaluation(suites):
    manifests, outcomes = Manifests(suites / "rdf-tests" / "sparql"), []
    for test, query in manifests.select("SELECT ?t ?q { ?t mf:action/qt:query ?q }"):
        if re.search(r"(?i)\bSERVICE\b", read(query)):
            continue
        store = ox.Store()
        for kind, file in manifests.select(
            f"SELECT ?k ?f {{ <{test}> mf:action [ ?k ?f ] VALUES ?k {{ qt:data qt:graphData }} }}"
        ):
            store.load(path=path_of(file), base_iri=file, to_graph=ox.NamedNode(file) if "graphData" in kind else None)
        outcomes.append(check(answerer_with_guesses(store, 20), store, f"BASE <{query}> {read(query)}"))
    passed = [outcome for outcome in outcomes if outcome is not None]
    print(len(passed), "of", len(outcomes), "with predictions:", sum(map(bool, passed)))
    assert len(passed) > 550
    assert sum(map(bool, passed)) > 10


def test_w3c_negative_syntax(suites):
    answerer = answerer_with_guesses(ox.Store(), 0)
    kinds = "VALUES ?k { mf:NegativeSyntaxTest mf:NegativeSyntaxTest11 }"
    files = Manifests(suites / "rdf-tests" / "sparql").select(f"SELECT ?f {{ {kinds} ?t a ?k ; mf:action ?f }}")
    refused = 0
    for text in (f"BASE <{iri}> {read(iri)}" for (iri,) in files if iri.endswith(".rq")):
        try:
            ox.Store().query(text)
        except SyntaxError:
            refused += 1
            media_type = "application/n-triples" if "CONSTRUCT" in text else TSV
            for mode in ("exact", "hybrid"):
                with pytest.raises(QaseError):
                    list(answerer.answer(answerer.plan(text), Options(mode), media_type).chunks)
    assert refused > 70


@pytest.mark.parametrize(("folder", "file"), [("music", "music.ttl.gz"), ("ck25", "ck25-prod-inst.ttl.gz")])
def test_real_queries(suites, data, folder, file):
    loaded = load(data / "graphs" / file)
    answerer = answerer_with_guesses(loaded.quads, 500)
    prologue = "".join(f"PREFIX {name}: <{iri}>\n" for name, iri in loaded.prefixes.items())
    outcomes = [
        check(answerer, loaded.quads, prologue + query.read_text())
        for query in sorted((suites / "queries" / folder).glob("*.rq"))
    ]
    print(sum(outcome is not None for outcome in outcomes), "of", len(outcomes))
    assert sum(map(bool, outcomes)) >= 5
