from dataclasses import replace

import pytest

from qase_sparql import Engine, Model
from qase_sparql.engine.search import cone_search
from qase_sparql.models.settings import SearchSettings
from tests.conftest import CATALOGUE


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
