"""The engine against pyoxigraph and a naive reference, on random graphs and queries."""

import os
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qase_sparql import Engine
from qase_sparql.engine.search import search
from tests.engine import reference
from tests.handmade import BASE, PREFIX, model_with, store_of

GRAPHS = int(os.environ.get("QASE_SEEDS", "40"))
QUERIES_A_GRAPH = 25
MIN_SCORE = 0.1234567  # no product of the scores is equal to it


def name_of(term):
    if term is None:
        return None
    text = term.n3() if hasattr(term, "n3") else str(term)
    return text.replace(f"<{BASE}", ":").rstrip(">")


class World:
    def __init__(self, dice):
        self.dice = dice
        stored, predicted = reference.random_graph(self.dice)
        self.reference = reference.Reference(stored, predicted)
        self.store = store_of(" ".join(f"{s} :{p} {o} ." for s, p, o in stored))
        links = {f"{s[1:]} {p} {o[1:]}": score for (s, p, o), score in predicted.items()}
        self.engine = Engine(self.store, model_with(self.store, links))

    def columns(self):
        return self.dice.sample([*reference.VARIABLES, "?n"], self.dice.randint(1, 3))

    def ask(self, group, columns, modifiers="", **options):
        self.text = f"{PREFIX} SELECT {' '.join(columns)} {reference.written(group)} {modifiers}"
        result = self.engine.query(self.text, **{"min_score": MIN_SCORE, "top_k": 10_000} | options)
        self.notes = " ".join(result.notes)
        return [(tuple(map(name_of, row[:-2])), float(row[-2]), str(row[-1])) for row in result]

    def predicted(self, *arguments, **options):
        rows = [(row, score) for row, score, source in self.ask(*arguments, **options) if source != "stored"]
        assert len(rows) == len(dict(rows)), self.text
        return dict(rows)


# Hypothesis draws a seed, and not each choice: one graph with its queries takes more choices than it can hold.
on_random_worlds = given(world=st.builds(World, st.randoms(use_true_random=True)))


@pytest.fixture(autouse=True, params=["from the anchors", "from the predicted links"])
def start(request, monkeypatch):
    if "predicted" in request.param:  # as the search does on large graphs
        monkeypatch.setattr(search, "_ROWS_FROM_ANCHORS", -20)
        monkeypatch.setattr(search, "_BROAD_LOOKUP", 1)


@settings(max_examples=GRAPHS // 2)
@on_random_worlds
def test_stored_rows_are_the_stores_and_predicted_rows_the_references(world):
    compared = 0
    for _ in range(QUERIES_A_GRAPH):
        group, columns = reference.random_group(world.dice), world.columns()
        rows = world.ask(group, columns)
        exact = Counter(tuple(map(name_of, solution)) for solution in world.store.query(world.text))
        stored, predicted = rows[: exact.total()], rows[exact.total() :]
        assert Counter(stored) == {(row, 1, "stored"): count for row, count in exact.items()}, world.text
        assert all(source == "cqd-a" and score < 1 and row not in exact for row, score, source in predicted)
        assert [score for _, score, _ in predicted] == sorted((score for _, score, _ in predicted), reverse=True)
        # The store departs from the specification for a few odd scopings; those have no agreed answer.
        if "negation" not in world.notes and Counter(world.reference.stored_rows(group, columns)) == exact:
            expected = world.reference.predicted_rows(group, columns, MIN_SCORE)
            assert {row: score for row, score, _ in predicted} == pytest.approx(expected, rel=1e-4), world.text
            compared += bool(expected)
    assert compared >= 3


@pytest.mark.parametrize("min_score", [MIN_SCORE, 0])
@settings(max_examples=GRAPHS // 2)
@on_random_worlds
def test_order_and_direction_of_patterns_change_no_score(world, min_score):
    for _ in range(5):
        group, columns = reference.random_links(world.dice, 4), world.columns()
        expected = world.predicted(group, columns, min_score=min_score)
        world.dice.shuffle(group)
        assert world.predicted(group, columns, min_score=min_score) == pytest.approx(expected, rel=1e-4), world.text
        turned = " ".join(f"{value} ^:{predicate} {subject} ." for _, subject, predicate, value in group)
        text = f"{PREFIX} SELECT {' '.join(columns)} {{ {turned} }}"
        result = world.engine.query(text, mode="predicted", min_score=min_score, top_k=10_000)
        found = {tuple(map(name_of, row[:-2])): float(row[-2]) for row in result}
        assert found == pytest.approx(expected, rel=1e-4), text


@settings(max_examples=GRAPHS // 2)
@on_random_worlds
def test_ranking_every_candidate_matches_the_reference_over_all_links(world):
    stored = set(world.reference.stored)
    for subject in reference.ENTITIES:
        for predicate in reference.PREDICATES:
            for value in reference.ENTITIES:
                if (subject, predicate, value) not in stored:
                    score = world.engine.score(BASE + subject[1:], BASE + predicate, BASE + value[1:])
                    assert 0 < score < 1
                    world.reference.predicted[subject, predicate, value] = score
    for _ in range(3):
        group, columns = reference.random_links(world.dice, 3), world.columns()
        expected = world.reference.predicted_rows(group, columns, 0)
        assert world.predicted(group, columns, min_score=0) == pytest.approx(expected, rel=1e-4), world.text


@settings(max_examples=GRAPHS // 2)
@on_random_worlds
def test_pages_fit_together(world):
    for _ in range(3):
        group, columns = reference.random_group(world.dice), world.columns()
        order = world.dice.choice(["", "ORDER BY ?qase_score", f"ORDER BY DESC({columns[0]}) {' '.join(columns)}"])
        whole = world.ask(group, columns, order)
        size = len(whole) // 3 + 1
        pages = [world.ask(group, columns, f"{order} LIMIT {size} OFFSET {size * page}") for page in range(4)]
        assert [row for page in pages for row in page] == whole, world.text


@settings(max_examples=GRAPHS // 2)
@on_random_worlds
def test_a_predict_block_gives_what_it_would_for_each_solution_to_its_left(world):
    for _ in range(4):
        left = [*reference.random_links(world.dice, 1), ("optional", reference.random_links(world.dice, 1))]
        body, top_k = reference.random_links(world.dice, 2), world.dice.choice([1, 100])
        options = f"qase:options qase:minScore {MIN_SCORE} ; qase:topK {top_k} ; qase:score ?s ."
        block = f"SERVICE qase:predict {{ {options} {reference.written(body)[1:]}"
        is_optional = world.dice.random() < 0.5
        block = f"OPTIONAL {{ {block} }}" if is_optional else block
        text = f"{PREFIX} SELECT ?s {reference.written(left)[:-1]} {block} }}"
        expected = []
        for bindings, _, _ in world.reference.evaluate(left, False):
            scores = sorted(map(world.reference.score, world.reference.evaluate(body, True, bindings)), reverse=True)
            guesses = [score for score in scores if MIN_SCORE <= score < 1][:top_k]
            expected += [1] * scores.count(1) + guesses or [0] * is_optional
        found = [float(next(iter(row.values()), 0)) for row in world.engine.query(text).bindings]
        assert sorted(found) == pytest.approx(sorted(expected), rel=1e-4), text
