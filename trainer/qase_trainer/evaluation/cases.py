"""Test queries, each with the answers that the graph lacks."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qase_sparql.arrays import Ints, find
from qase_sparql.errors import SourceError
from qase_sparql.graph.adjacency import both_ways
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.views import viewed
from qase_sparql.models.cones.queries import Queries
from qase_sparql.store.sources.files import read_text
from qase_sparql.wording import counted
from qase_trainer.sampling import SHAPES, QuerySampler, as_sparql

_DRAWS_A_CASE = 40


@dataclass(frozen=True)
class Case:
    """One test query."""

    shape: str
    sparql: str  # a SELECT whose first column is the answer
    missing: tuple[str, ...]


def read_cases(path: Path) -> list[Case]:
    """JSON Lines, each {"shape": name, "sparql": query, "hard": [IRIs]}."""
    cases = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            if line.strip():
                data = json.loads(line)
                if not (isinstance(data["sparql"], str) and isinstance(data["hard"], list) and data["hard"]):
                    raise TypeError
                missing = tuple(dict.fromkeys(f"<{iri.strip('<>')}>" for iri in data["hard"]))
                cases.append(Case(str(data.get("shape", "all")), data["sparql"], missing))
        except ValueError, KeyError, TypeError, AttributeError:
            cause = 'expected {"shape": a name, "sparql": a query, "hard": a list of one or more IRIs}'
            raise SourceError(f"{path}, line {number}: {cause}.") from None
    if not cases:
        raise SourceError(f"{path}: this file holds no query.")
    return cases


def usable_links(graph: Graph, given: Graph, purpose: str, may_be_stored: bool) -> tuple[Ints, list[str]]:
    """The given links in the graph's numbers, with notes on those that were left out."""
    given = viewed(given, graph.views)
    links = graph.links_from(given)
    is_kept = ~graph.has_links(links) | may_be_stored
    between_named = int(given.between_named(given.links).sum())
    reasons = {
        "the graph lacks their entities or their predicate": between_named - len(links),
        "they have a blank node": len(given.links) - between_named,
        "the graph has them already": int((~is_kept).sum()),
    }
    notes = [
        f"{count:,} of the {len(given.links):,} {purpose} links were left out, since {why}."
        for why, count in reasons.items()
        if count
    ]
    if len(given.values):
        notes.append(f"Left out, for having a literal: {counted(len(given.values), f'{purpose} triple')}.")
    return links[is_kept], notes


def sample_cases(graph: Graph, test_links: Ints, count: int, seed: int = 0) -> Iterator[Case]:
    """Up to `count` queries of each shape, to which the test links add an answer."""
    random = np.random.default_rng(seed)
    stored, whole = QuerySampler(graph, graph.links), QuerySampler(graph, np.concatenate([graph.links, test_links]))
    for name, shape in SHAPES.items():
        queries = whole.sample(shape, _DRAWS_A_CASE * count, random)
        if name == "1p":
            ends = random.permutation(both_ways(test_links))
            queries = Queries(shape, ends[:, [2, 0]], ends[:, [1, 1]])
        easy, every = stored.answers(queries), whole.answers(queries)
        owners, answers = np.divmod(every.keys[find(easy.keys, every.keys) < 0], every.stride)
        wanted = every.complete[owners] & (answers < graph.named_count)
        owners, answers = owners[wanted], answers[wanted]
        cases: dict[str, Case] = {}
        for row in np.unique(owners).tolist():
            if len(cases) < count:
                text = as_sparql(queries, row, graph)
                cases[text] = Case(name, text, tuple(graph.terms[answer] for answer in answers[owners == row]))
        yield from cases.values()
