"""Answering with cones, at a cost that does not depend on how far the query fans out."""

from dataclasses import replace

import numpy as np

from qase_grammar.cnf import Clause, CnfGraph, Lookup
from qase_sparql.arrays import chunks
from qase_sparql.engine.search.cone_limits import limited
from qase_sparql.engine.search.search import Search, StoredFacts
from qase_sparql.engine.search.trees import NotATreeError, TreeBuilder
from qase_sparql.engine.state.bindings import Bindings
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.models.cones.queries import ANCHOR

# Each entity is scored in each branch, which takes about 500 bytes.
_SCORES_A_BATCH = 500_000
_MOST_SCORES_A_QUERY = 4_000_000


def cone_solutions(
    state: EngineState,
    facts: StoredFacts,
    search: Search,
    graph: CnfGraph,
    live: frozenset[str],
    threshold: float,
    seeds: Bindings,
) -> Bindings:
    """Raises NotATreeError if the cones cannot take the query."""
    if state.model.cones is None:
        raise NotATreeError("the model has none")
    targets = (live & graph.variables) - seeds.columns.keys()
    if len(targets) != 1 or any(
        isinstance(member.body, CnfGraph) and member.body.marker for clause in graph.clauses for member in clause
    ):
        raise NotATreeError(
            "they bind one variable, and "
            + (f"it needs {len(targets)}" if len(targets) != 1 else "its UNION arms need more")
        )
    (target,) = targets
    conditions = [clause for clause in graph.clauses if _is_condition(clause, {target, *seeds.columns})]
    links = [clause for clause in graph.clauses if clause not in conditions]
    queries = TreeBuilder(state.graph, seeds, facts.allowed).queries(target, links)
    is_anchor = np.array(queries.shape.kinds) == ANCHOR
    usable = np.flatnonzero((queries.entities[:, is_anchor] < state.graph.entity_count).all(axis=1))

    if (scores_a_query := len(queries.branches) * state.graph.entity_count) > _MOST_SCORES_A_QUERY:
        raise NotATreeError("it has too many branches for a graph of this size")
    tables, size = [], max(_SCORES_A_BATCH // scores_a_query, 1)
    for rows in chunks(usable, size):
        some = queries.take(rows)
        scores = limited(state, some, state.cones.scores(some)[:, : state.graph.named_count])
        places, entities = np.nonzero(scores >= max(threshold, 1e-300))
        table = replace(seeds.take(rows[places]).with_column(target, entities), scores=scores[places, entities])
        tables.append(search.narrowed(replace(graph, clauses=tuple(conditions)), live, table))
    return Bindings.stack(tables)


def _is_condition(clause: Clause, bound: set[str]) -> bool:
    return (clause[0].negated or isinstance(clause[0].body, Lookup)) and clause[0].variables <= bound
