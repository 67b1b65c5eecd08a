"""The contract that every source of evidence keeps."""

import numpy as np
import pyoxigraph as ox
import pytest
import torch

from qase_sparql import Model
from qase_sparql.graph.labels import Labels
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.compute.effort import Effort
from qase_sparql.models.compute.embedding import Embedding
from qase_sparql.models.compute.parallel import one_by_one
from qase_sparql.models.evidence.citing import Citer
from qase_sparql.models.evidence.protocol import FitContext
from qase_sparql.models.evidence.reasons import RELATION, Reason
from qase_sparql.models.evidence.sources import SOURCES
from qase_sparql.models.evidence.view import GraphView
from qase_sparql.models.text.graph_text import GraphText
from qase_sparql.store.sources import load
from qase_trainer.hiding.folds import random_folds
from tests.conftest import CATALOGUE
from tests.handmade import store_of

OWNED_BY = "<http://example.org/catalogue/ownedBy>"
pytestmark = pytest.mark.parametrize("kind", SOURCES.values(), ids=SOURCES)


def view_of(graph, text=None):
    """Its embedding depends on the terms alone."""
    names = [*graph.terms[: graph.entity_count], *(iri + end for iri in graph.link_predicate_ids for end in "><")]
    vectors = np.array([np.random.default_rng(list(name.encode())).normal(size=4) for name in names], np.float32)
    embedding = Embedding(*np.split(vectors, [graph.entity_count]))
    return GraphView(graph, text or GraphText(graph), embedding, torch.device("cpu"), Effort())


@pytest.fixture
def context(text_model):
    return FitContext(one_by_one, text_model=str(text_model))


@pytest.fixture(scope="module")
def view():
    return view_of(read_graph(load(CATALOGUE)))


def evidence_of(source):
    """On :ownedBy from both ends, by term: its candidates, and the features of every plausible pair."""
    graph, found = source.view.graph, []
    for slots in source.view.both_ends(graph.link_predicate_ids[OWNED_BY]):
        evidence = source.for_slots(slots)
        pairs = [each.ravel() for each in np.meshgrid(slots.sources, np.flatnonzero(slots.is_target))]
        proposed = {
            (graph.terms[one], graph.terms[other]) for one, other, _ in zip(*evidence.candidates(), strict=True)
        }
        found.append((proposed, evidence.features(*pairs)))
    return found


def assert_same(one, other, tolerance=0):
    for (candidates, features), (other_candidates, others) in zip(evidence_of(one), evidence_of(other), strict=True):
        assert len(candidates ^ other_candidates) <= tolerance * len(candidates)
        for name, column in features.items():
            assert np.isclose(column, others[name], atol=1e-5 + tolerance).mean() >= 1 - tolerance, name


def test_its_features_are_the_named_ones_and_its_candidates_are_open(kind, view, context):
    source = kind.fit(view, context)
    for _, features in evidence_of(source):
        assert sorted(features) == sorted(set(kind.feature_names))
        assert all(np.isfinite(column).all() for column in features.values())
    for slots in view.both_ends(view.graph.link_predicate_ids[OWNED_BY]):
        sources, targets, chances = source.for_slots(slots).candidates()
        assert slots.is_open(sources, targets).all()
        assert ((chances >= 0) & (chances <= 1.001)).all()
        nothing = source.for_slots(slots.only(slots.sources[:0]))
        assert not any(map(len, [*nothing.candidates(), *nothing.features(sources[:0], targets[:0]).values()]))


def test_it_sees_no_hidden_link(kind, view, context):
    """It says the same of a fold as of a graph that never had the hidden links."""
    graph = view.graph
    (fold,) = random_folds(graph, 1, np.random.default_rng(0))
    store = load(CATALOGUE).quads
    for link in np.concatenate(fold.hidden).tolist():
        terms = graph.terms[link[0]], graph.predicates[link[1]], graph.terms[link[2]]
        store.remove(ox.Quad(*(ox.NamedNode(term[1:-1]) for term in terms)))
    thinner = read_graph(load(store))
    assert (thinner.terms, len(thinner.links)) == (graph.terms, len(fold.kept))
    of_fold = view_of(graph.with_links(fold.kept), view.text)
    assert_same(kind.fit(of_fold, context), kind.fit(view_of(thinner), context))


def test_what_it_saves_serves_the_same_graph_and_a_renumbered_one(kind, view, context, tmp_path):
    source = kind.fit(view, context)
    model = Model.untrained(view.graph, "")
    Model(**vars(model) | {"sources": {kind.name: source.save()}}).save(tmp_path / "model")
    state = Model.load(tmp_path / "model").sources[kind.name]
    assert_same(source, kind.load(state, view, context))
    shifted = view_of(read_graph(load([CATALOGUE, store_of("<a:first> <a:link> <a:second> .")])))
    assert_same(source, kind.load(state, shifted, context), tolerance=0.01)


def test_its_reasons_cite_stored_triples(kind, view, context):
    source, graph = kind.fit(view, context), view.graph
    stored, citer = {str(quad.triple) for quad in load(CATALOGUE).quads}, Citer(graph, Labels(graph, {}))
    for slots in view.both_ends(graph.link_predicate_ids[OWNED_BY]):
        evidence = source.for_slots(slots)
        sources, targets, _ = (column[::20] for column in evidence.candidates())
        strengths, rows = evidence.reasons(sources, targets)
        rows[:, RELATION] = slots.relation
        for row in np.flatnonzero(strengths):
            said = kind.explain(Reason.from_row(rows[row]), sources[row], targets[row], source.save(), citer)
            assert said.triples
            assert {" ".join(triple) for triple in said.triples} <= stored
