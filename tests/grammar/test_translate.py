import re
from pathlib import Path

import pytest

from qase_grammar.drawing import as_lines
from qase_grammar.vocabulary import Vocabulary
from qase_sparql.engine.planning.plan import Plan
from qase_sparql.store.terms import COMMON_PREFIXES, shorten

PREFIXES = COMMON_PREFIXES | {"": "http://e.org/"}
CASES = [
    case.strip().split("\n", 1) for case in (Path(__file__).parent / "translations.txt").read_text().split("## ")[1:]
]


def short(text):
    return re.sub(r"<[^<>\s]*>", lambda iri: shorten(iri[0], PREFIXES), text)


@pytest.mark.parametrize("case", [case for _, case in CASES], ids=[title for title, _ in CASES])
def test_translation(case):
    query, expected = case.split("\n=>\n")
    graph = (
        Plan(query, PREFIXES, Vocabulary(lambda iri: short(iri) not in (":name", ":year")))
        .translation(wide=False)
        .graph
    )
    rest = (piece if isinstance(piece, str) else f"[{' '.join(piece.variables)}]" for piece in graph.rest.pieces)
    assert "\n".join([*as_lines(graph, short), "rest: " + short(" ".join(rest))]) == expected
