from types import SimpleNamespace

import numpy as np
import pytest
import torch

from qase_sparql.graph.reading import read_graph
from qase_sparql.models.compute.effort import Effort
from qase_sparql.models.evidence.view import GraphView
from qase_sparql.models.text.graph_text import GraphText
from qase_sparql.store.sources import load
from tests.handmade import BASE, store_of


def share(links, entities, **options):
    return Effort.affordable(SimpleNamespace(links=range(links), entity_count=entities), **options).share


def test_effort_falls_with_size_and_time_and_rises_with_density_and_a_gpu():
    shares = [share(links, links // 5) for links in (0, 40_000, 100_000, 1_000_000, 10_000_000)]
    assert shares[:2] == [1, 1]
    assert (np.diff(shares[1:]) < 0).all()
    assert share(100_000, 5000) == share(100_000, 20_000, on_gpu=True) == 1
    assert share(100_000, 5000, core_seconds=20) < 0.1 < share(100_000, 5000, core_seconds=20, on_gpu=True)


@pytest.mark.parametrize(("effort", "asks_about_papers"), [(Effort(), False), (Effort(rarest_slot=0), True)])
def test_a_slot_that_a_large_kind_never_fills_is_passed_over(effort, asks_about_papers):
    people = "".join(f":p{n} a :Person . " + f":p{n} :livesIn :c{n % 9} . " * (n > 0) for n in range(300))
    graph = read_graph(load(store_of(people + "".join(f":w{n} a :Paper . " for n in range(600)))))
    view = GraphView(graph, GraphText(graph), None, torch.device("cpu"), effort)
    slots, _ = view.both_ends(graph.link_predicate_ids[f"<{BASE}livesIn>"])
    person, paper = (slots.is_plausible[graph.term_ids[f"<{BASE}{name}>"]] for name in ("p0", "w0"))
    assert (person, paper) == (True, asks_about_papers)
