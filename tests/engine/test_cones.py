from dataclasses import replace

import numpy as np
import pytest

from qase_sparql import Engine, Model
from qase_sparql.engine.search import cone_search
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.models.settings import SearchSettings
from tests.conftest import CATALOGUE
from tests.handmade import BASE, model_with, rows, store_of


def guesses(engine, pattern, selected="?t", **options):
    result = engine.query(
        f"SELECT {selected} {{ {pattern} }}",
        **{"method": "qase", "mode": "predicted", "min_score": 0, "top_k": 5} | options,
    )
    return [(row[0].split("/")[-1], str(row.qase_source)) for row in result], " ".join(result.notes)


@pytest.mark.parametrize(
    "pattern",
    [
        ":Ledger_Worker :ownedBy ?t",
        "[ rdfs:label 'Ledger Worker' ] :ownedBy ?t",
        ":Ledger_Worker :ownedBy ?t . :Ledger_API :ownedBy ?t",
        "{ :Ledger_Worker :ownedBy ?t } UNION { :Chat_API :ownedBy ?t ; :storesIn/:ownedBy ?t }",
        "VALUES ?s { :Ledger_Worker :Chat_API } ?s :ownedBy|:worksOn ?t",
    ],
)
def test_cones_find_the_missing_owner(engine, pattern):
    found, _ = guesses(engine, pattern)
    assert ("Ledger_Team", "qase") in found[:2]


@pytest.mark.parametrize(
    "pattern",
    [
        "{ VALUES ?t { :Chat_Team :Tax_Team } } UNION { :Ledger_Worker :ownedBy ?t }",
        "{ VALUES ?t { :Chat_Team } } UNION { :Ledger_Worker :ownedBy ?t }",
        "{ :Ledger_Worker :ownedBy ?t } UNION { :Chat_API :ownedBy ?t } :Ledger_API :ownedBy ?t",
        "VALUES ?s { :Ledger_Worker :Chat_API } ?s :ownedBy ?x . ?x :worksOn/^:worksOn ?t",
        ":Ledger_Worker (:ownedBy|:calls/:ownedBy)/^:ownedBy/:storesIn/:ownedBy ?t",
    ],
)
def test_nested_groups_get_finite_scores(engine, pattern):
    result = engine.query(f"SELECT ?t {{ {pattern} }}", method="qase", mode="predicted", min_score=0, top_k=5)
    assert len(result) == 5
    assert all(0 < row.qase_score.value < 1 for row in result)


def test_the_targets_labels_filters_and_negations_hold(engine):
    pattern = ":Ledger_Worker :ownedBy ?t . ?t rdfs:label ?n FILTER(STRSTARTS(?n, 'L')) "
    assert guesses(engine, pattern, "?n")[0][0] == ("Ledger Team", "qase")
    found, _ = guesses(engine, pattern + "MINUS { :Ledger_API :ownedBy ?t }")
    assert found
    assert all(name[0] == "L" and name != "Ledger_Team" and source == "qase" for name, source in found)


@pytest.mark.parametrize(
    ("selected", "pattern", "reason"),
    [
        ("?t ?p", ":Ledger_Worker :ownedBy ?t . ?t :worksOn ?p", "it needs 2"),
        ("?t", ":Ledger_Worker :ownedBy ?x . ?x :worksOn ?t FILTER(?x != :Chat_Team)", "intermediate variable"),
        ("?t", "?s :ownedBy ?t", "no anchor"),
        ("?t", ":Ledger_Worker :storesIn ?d ; :calls ?a . ?d :ownedBy ?t . ?a :ownedBy ?t ; :storesIn ?d", "cycle"),
    ],
)
def test_other_shapes_are_handed_to_the_search(engine, selected, pattern, reason):
    found, notes = guesses(engine, pattern, selected)
    assert {source for _, source in found} == {"cqd-a"}
    assert reason in notes


def test_cones_assume_no_link_and_work_in_a_block(engine):
    row = next(
        iter(engine.query("SELECT ?t { :Ledger_Worker :ownedBy ?t }", method="qase", min_score="auto", explain=True))
    )
    assert (row.qase_assumes, "cones" in row.qase_why) == (None, True)
    options = "qase:options qase:method 'qase' ; qase:minScore 0 ; qase:topK 1 ; qase:mode 'fallback'"
    result = engine.query(
        f"SELECT ?t {{ VALUES ?s {{ :Ledger_Worker :Ledger_API }} "
        f"SERVICE qase:predict {{ ?s :ownedBy ?t . {options} }} }}"
    )
    assert [row.t.split("/")[-1] for row in result] == ["Ledger_Team"] * 2


def test_a_query_that_would_fill_the_memory_is_handed_to_the_search(engine, monkeypatch):
    monkeypatch.setattr(cone_search, "_MOST_SCORES_A_QUERY", len(engine.model.iris) * 3 // 2)
    assert guesses(engine, ":Ledger_Worker :ownedBy ?t")[0][0][1] == "qase"
    found, notes = guesses(engine, ":Ledger_Worker :ownedBy ?t . :Ledger_API :ownedBy ?t")
    assert (found[0][1], "too many branches" in notes) == ("cqd-a", True)


def test_auto_turns_to_the_cones_past_the_budget(model_file):
    engine = Engine(CATALOGUE, replace(Model.load(model_file), search=SearchSettings(budget=5)))
    found, notes = guesses(engine, ":Ledger_API :partOf/^:partOf/:uses ?t", method="auto", min_score=0.001, top_k=1000)
    assert "the cones answer this" in notes
    assert all(source == "qase" for _, source in found)


class EagerCones:
    """They give every entity 0.6, so that whatever differs from that is the work of a rule or a verdict."""

    def __init__(self, count):
        self._count = count

    def scores(self, queries):
        return np.full((len(queries), self._count), 0.6)


OFFICE = "".join(
    f":p{n} a :Person ; :knows :p{(n + 1) % 12}, :p{(n + 2) % 12} ; :uses :t{n}, :t{(n + 1) % 12} . :t{n} a :Tool . "
    + f":p{n} :desk :d{n % 3} . " * (n > 0)
    for n in range(12)
)


@pytest.fixture
def eager(tmp_path, monkeypatch):
    monkeypatch.setattr(EngineState, "cones", property(lambda state: EagerCones(state.graph.entity_count)))

    def scores(pattern, verdicts=()):
        lines = (
            f"{word} {' '.join(f'<{BASE}{name}>' for name in names)}\n" for word, *names in map(str.split, verdicts)
        )
        (file := tmp_path / "verdicts").write_text("".join(lines))
        predicted = {f"p0 uses t{n}": 0.6 for n in range(4, 12)} | {"p0 desk d1": 0.3}
        engine = Engine(store := store_of(OFFICE), model_with(store, predicted, cones="eager"), verdicts=file)
        found = rows(engine, f"SELECT ?t {{ {pattern} }}", method="qase", mode="predicted", min_score=0.021)
        assert {source for *_, source in found} <= {"qase"}
        return {name: score for name, score, _ in found}

    return scores


def test_cones_keep_to_the_graphs_own_rules(eager):
    assert eager(":p1 :desk ?t") == {}
    assert sum(eager(":p0 :desk ?t").values()) <= 0.99
    for pattern in (":p0 :uses ?t", ":p0 :knows/:uses ?t", ":p0 :uses ?t . :p1 :uses ?t"):
        found = eager(pattern)
        assert found["t8"] == 0.6
        assert not found.keys() & {"p5", "Person", "Tool"}
    assert eager("{ :p0 :uses ?t } UNION { :p0 :knows ?t }")["p5"] == 0.6


def test_cones_follow_verdicts(eager):
    rejected = [f"reject p0 uses t{n}" for n in range(4, 9)]
    found = eager(":p0 :uses ?t", rejected)
    assert "t4" not in found
    assert found["t10"] < 0.5
    assert "t4" not in eager(":p0 :uses ?t . :p4 :uses ?t", rejected)
    assert eager("{ :p0 :uses ?t } UNION { :p1 :uses ?t }", rejected)["t4"] == 0.6
    assert eager(":p0 :desk ?t", ["accept p0 desk d2"]) == {"d2": 0.99}
    assert eager(":p0 :uses ?t . :p4 :uses ?t", ["accept p0 uses t4"])["t4"] == 0.99
    assert eager(":p0 :uses ?t . :p1 :uses ?t", ["accept p0 uses t4"])["t4"] == 0.6
