import math

import pyoxigraph as ox
import pytest

from qase_sparql import Engine
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.reading import read_graph
from qase_sparql.store.sources import load
from qase_trainer import train
from tests.conftest import CATALOGUE
from tests.handmade import store_of


def test_every_cited_triple_is_in_the_store(engine):
    store = load(CATALOGUE)
    explainer = EngineState(store, read_graph(store), engine.model).explainer
    explanations = [explainer.of_link(*link) for link in engine.model.table.links[::2].tolist()]
    assert {" ".join(triple) for each in explanations for triple in each.triples} <= {
        str(quad.triple) for quad in store.quads
    }
    for words in ("Because", "No one piece of evidence"):
        assert any(words in each.text and each.triples for each in explanations)


def test_a_rows_score_is_the_product_of_its_assumed_links(engine):
    result = engine.query(
        "SELECT * { ?s :calls ?c ; :ownedBy ?t . ?c :runsOn ?r }", mode="predicted", min_score=0.05, explain=True
    )
    sizes = set()
    for row in result:
        links = list(ox.parse(str(row.qase_assumes), ox.RdfFormat.N_TRIPLES))
        assert float(row.qase_score) == pytest.approx(math.prod(engine.score(*link.triple) for link in links), rel=1e-4)
        assert row.qase_why.count("\n") + 1 == len(links)
        sizes.add(len(links))
    assert sizes >= {1, 2}


def test_text_alone_singles_out_a_link_and_is_quoted():
    turtle = []
    for number in range(400):
        writer, fan = number * 7 % 200, number * 13 % 199
        turtle.append(
            f':s{number} :about "Loved by Fan{fan} Row. This very old tune was written by Fan{writer} Row." .'
        )
        turtle += [f":s{number} :writer :w{writer} ."] * bool(number % 11) + [f':w{writer} :name "Fan{writer} Row" .']
    store = store_of(" ".join(turtle))
    (best,) = Engine(store, train(store, method="cqd-a")).suggest(subject="http://e.org/s11")
    assert best.object == "<http://e.org/w77>"
    assert "was written by Fan77 Row.”" in best.reason
