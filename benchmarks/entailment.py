"""Entailed rows against owlrl's, the time for all of them beside two other reasoners, and what they cost one hop.

It needs `pip install reasonable`. Each reasoner starts from data that is loaded in its own form.
"""

import argparse
import random
import sys
import time
from pathlib import Path

import numpy as np
import owlrl
import pyoxigraph as ox
import rdflib
import reasonable
from data import engine_for, whole_graph
from timing import milliseconds, print_header

from qase_sparql import Engine
from qase_sparql.graph.reading import read_graph
from qase_sparql.reasoning.entailment import Entailment
from qase_sparql.store.sources import load

sys.path.append(str(Path(__file__).parents[1]))
from tests.reasoning.reference import comparable, entailed_rows, with_skos


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def all_entailed(store):
    """From the store to every entailed link."""
    entailment = Entailment(read_graph(store))
    return sum(len(entailment.all_links(2 * predicate)) for predicate in range(len(entailment.predicates)))


def compare(name):
    store = load(whole_graph(name))
    graph = rdflib.Graph().parse(
        data=store.quads.dump(format=ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph()), format="nt"
    )
    obeyed = (each.statement for each in Entailment(read_graph(store)).fixpoint.domains if each.is_obeyed)
    domains = {tuple(rdflib.URIRef(term[1:-1]) for term in statement) for statement in obeyed}
    given, peer = with_skos(graph, domains), reasonable.PyReasoner()
    peer.from_graph(given)
    _, by_reasonable = timed(peer.reason)
    _, by_owlrl = timed(lambda: owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(given))
    count, ours = timed(lambda: all_entailed(store))
    expected = comparable(given, graph)
    engine, predicates = Engine(store.quads), {triple[1] for triple in [*given, *graph]}
    found, as_rows = timed(lambda: list(entailed_rows(engine, predicates)))
    found = comparable(found, graph)
    cells = (len(expected), len(expected - found), len(found - expected), count)
    print(
        f"| {name} |",
        *(f"{cell:,} |" for cell in cells),
        *(f"{each:.2f} |" for each in (ours, as_rows, by_reasonable, by_owlrl)),
        flush=True,
    )
    for link in [*expected ^ found][:5]:
        print("differs:", link in found, *link)


def one_hop(name, predicate):
    """The same queries and model, with the reasoner and with one that finds nothing."""
    engine = engine_for(store := whole_graph(name))
    subjects = sorted({str(quad.subject) for quad in store.quads_for_pattern(None, ox.NamedNode(predicate), None)})
    subjects = [each for each in random.Random(0).sample(subjects, len(subjects)) if each.startswith("<")][:1000]
    queries = [f"SELECT ?x {{ {subject} <{predicate}> ?x }}" for subject in subjects]
    plain = Engine(store, engine.model)
    plain._answerer.state.entailment._may_have_any = lambda _: False
    plain._answerer.state.entailment._held.clear()
    asks = [
        plain.query,
        engine.query,
        *(lambda query, mode=mode: engine.query(query, mode=mode) for mode in ("exact", "certain")),
    ]
    without, hybrid, exact, certain = np.median(
        [[np.median(milliseconds(ask, queries)) for ask in asks] for _ in range(3)], axis=0
    )
    rows = [np.mean([len(ask(query)) for query in queries]) for ask in asks[:2]]
    figures = " | ".join(f"{each:.3f}" for each in (without, hybrid, hybrid / without, exact, certain))
    print(f"| {name} | {predicate.rpartition('#')[2]} | {rows[0]:.1f} to {rows[1]:.1f} | {figures} |", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", default=["compare", "hop"])
cases = parser.parse_args().cases
if "compare" in cases:
    all_entailed(load(whole_graph("ck25")))  # imports count for no reasoner
    print_header("graph", "owlrl's", "missing", "extra", "all ours", "seconds", "as rows", "reasonable", "owlrl")
    for chosen in ("ck25", "aifb", "schemaorg", "uat"):
        compare(chosen)
if "hop" in cases:
    print_header("graph", "predicate", "rows", "ms without", "with", "ratio", "exact", "certain")
    for chosen, iri in (
        ("ck25", rdflib.RDF.type),
        ("uat", rdflib.SKOS.broader),
        ("edam", rdflib.RDFS.subClassOf),
        ("aifb", rdflib.RDF.type),
    ):
        one_hop(chosen, str(iri))
