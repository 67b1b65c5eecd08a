"""Holding the cones' scores to the graph's own rules, and to people's verdicts.

Cones bind no link. But a branch that starts at an anchor is one known link, and of a longer one the last predicate is
known. So each branch gets a score of its own, and the weakest counts in an intersection, and the best in a union.
"""

import numpy as np

from qase_sparql.arrays import Floats, Ints, spread
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.models.cones.queries import ANCHOR, ANY_OF, Queries
from qase_sparql.models.scoring.calibration import HIGHEST_SCORE
lazy from qase_sparql.models.scoring.constraints import HIGHEST_IF_BROKEN, lowered  # it needs scipy


def limited(state: EngineState, queries: Queries, scores: Floats) -> Floats:
    """`scores` are [queries, IRIs]."""
    shape, branches = queries.shape, queries.branches

    def of_node(node: int) -> Floats:
        if node in branches:
            relation = int(queries.relations[0, node])
            if shape.kinds[node] == ANCHOR:
                return _of_link(state, queries.entities[:, node], relation, scores)
            return _of_path(state, relation, scores)
        parts = [of_node(child) for child in shape.children(node)] or [0 * scores]  # a listed value is never a guess
        return np.asarray((np.max if shape.kinds[node] == ANY_OF else np.min)(parts, axis=0))

    result = of_node(0)
    return np.where(result < 1, result, scores)


def _of_path(state: EngineState, relation: int, scores: Floats) -> Floats:
    """An entity that has such a link already may be an answer for want of an earlier one."""
    count, inverse = scores.shape[1], relation ^ 1
    is_linked = state.evidence_graph.adjacency.degrees(np.arange(count), inverse) > 0
    is_unfit = state.constraints.unfit_sources(inverse)[:count] & ~is_linked
    return np.asarray(
        np.where(is_unfit, lowered(scores), scores) * (is_linked | state.links.possible_targets(relation))
    )


def _of_link(state: EngineState, anchors: Ints, relation: int, scores: Floats) -> Floats:
    """1 where the link is stored or entailed."""
    edges, result = state.links.edges_from(anchors, relation), scores * state.links.possible_targets(relation)
    rows, positions = spread(*edges.spans(anchors))
    is_iri = edges.targets[positions] < scores.shape[1]
    rows, targets, listed = rows[is_iri], edges.targets[positions[is_iri]], edges.scores[positions[is_iri]]
    is_settled = listed == 1
    if state.has_verdicts:
        links = _links(anchors[rows], relation, targets)
        is_settled |= np.isin(state.graph.link_keys(links), state.judged_keys)
        before = state.indexes.verdict_applier.scores_before(links)
        factors = np.divide(listed, before, out=np.ones(len(listed)), where=before > 0)
        result[rows, targets] = np.minimum(result[rows, targets] * factors, HIGHEST_SCORE)
    settled = rows[is_settled], targets[is_settled]
    result[settled] = 0
    _apply_constraints(state, anchors, relation, result)
    result[settled] = listed[is_settled]
    return np.asarray(result)


def _apply_constraints(state: EngineState, anchors: Ints, relation: int, scores: Floats) -> None:
    """Several queries may share a link, which must not count as its own rival."""
    rows, targets = likely = np.nonzero(scores >= HIGHEST_IF_BROKEN)
    links, link_of = np.unique(_links(anchors[rows], relation, targets), axis=0, return_inverse=True)
    best = np.zeros(len(links))
    np.maximum.at(best, link_of, scores[likely])
    scores[likely] *= (state.constraints.reapplied(links, best) / best)[link_of]


def _links(sources: Ints, relation: int, targets: Ints) -> Ints:
    subjects, objects = (targets, sources) if relation % 2 else (sources, targets)
    return np.column_stack([subjects, np.full(len(sources), relation // 2), objects])
