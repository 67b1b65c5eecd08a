"""The grammar on the W3C suites and on queries that people wrote. Nothing here is evaluated with a SERVICE in it."""

import re

import pyoxigraph as ox
import pytest

from qase_grammar import SparqlError, parse_query, parse_update, write
from qase_grammar.tree import descendants
from qase_grammar.vocabulary import Vocabulary
from qase_sparql.engine.planning.plan import Plan
from tests.w3c import Manifests, read


@pytest.mark.parametrize(
    ("parse", "pattern", "least"),
    [
        (
            parse_query,
            "{ ?t a mf:PositiveSyntaxTest; mf:action ?f } UNION { ?t a mf:PositiveSyntaxTest11; mf:action ?f }"
            " UNION { ?t mf:action/qt:query ?f }",
            700,
        ),
        (
            parse_update,
            "{ ?t a mf:PositiveUpdateSyntaxTest11; mf:action ?f } UNION { ?t mf:action/ut:request ?f }",
            120,
        ),
    ],
)
def test_every_positive_w3c_text_parses_and_is_written_back_stably(suites, parse, pattern, least):
    files = Manifests(suites / "rdf-tests" / "sparql").select(f"SELECT DISTINCT ?f {{ {pattern} }}")
    assert len(files) >= least
    for (iri,) in files:
        written = write(parse(read(iri), base=iri))
        assert write(parse(written)) == written, iri


def oxigraph_accepts(text):
    """Each SERVICE becomes a GRAPH, which has the same syntax and makes no request."""
    try:
        ox.Store().query(re.sub(r"(?i)(?<![\w:/?$#-])SERVICE\b(\s+SILENT)?", "GRAPH", text))
    except SyntaxError:
        return False
    except RuntimeError:  # an unknown function, found after parsing
        pass
    return True


def test_every_real_query_that_oxigraph_accepts_parses(suites):
    texts = [file.read_text() for file in (suites / "queries").rglob("*.rq")]
    accepted = list(filter(oxigraph_accepts, texts))
    assert len(accepted) > 400
    for text in accepted:
        assert oxigraph_accepts(write(parse_query(text))), text


def test_nine_in_ten_real_selects_get_a_plan_that_predicts(suites):
    predicting = []
    for file in sorted((suites / "queries").rglob("*.rq")):
        try:
            tree = parse_query(file.read_text())
        except SparqlError:
            continue
        has_link = any(
            getattr(verb, "type", "") != "VARIABLE"
            and any(getattr(value, "data", "") != "literal" for value in values[::2])
            for verb, *values in (found.children for found in descendants(tree, "property"))
        )
        if has_link and not any(descendants(tree, "service", "aggregate", "group_by")):
            plan = Plan(file.read_text(), {}, Vocabulary())
            if plan.selection:
                predicting.append(bool(plan.translation(wide=False).graph.atoms) and not plan.selection.changing_column)
    print(sum(predicting), "of", len(predicting))
    assert len(predicting) > 200
    assert sum(predicting) >= 0.9 * len(predicting)
