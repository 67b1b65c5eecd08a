"""A path rule in words: as it holds for one link, and in general."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from qase_sparql.arrays import Ints, matches
from qase_sparql.models.evidence.citing import Citer, Explanation
from qase_sparql.models.evidence.protocol import SourceState
from qase_sparql.models.evidence.reasons import Reason
from qase_sparql.models.evidence.sources.path_rules.steps import mention_of


def explain_path(reason: Reason, source: int, target: int, state: SourceState, citer: Citer) -> Explanation | None:
    """Finds one path of the rule's between the two, and cites each of its steps."""
    paths, cues = np.array([[source]]), state.settings["cues"]
    for number, step in enumerate(reason.steps, 1):
        if step >= 0:
            owners, ends = citer.graph.adjacency.follow(paths[:, -1], step)
        else:
            owners, ends = _follow_mentions(state.arrays["mentions"], paths[:, -1], mention_of(step, cues)[1])
        fits = (paths[owners] != ends[:, None]).all(axis=1) & ((ends == target) == (number == len(reason.steps)))
        paths = np.column_stack([paths[owners], ends])[fits]
    if not len(paths):
        return None
    premises = []
    for step, (start, end) in zip(reason.steps, pairwise(paths[0].tolist()), strict=True):
        if step >= 0:
            premises.append(citer.step(start, step, end))
            continue
        cue, is_inverse = mention_of(step, cues)
        if not (quote := citer.quote(end, start, cue) if is_inverse else citer.quote(start, end, cue)):
            return None
        premises.append(quote)
    return Explanation.by_rule(premises, *reason.counts)


def _follow_mentions(mentions: Ints, nodes: Ints, is_inverse: bool) -> tuple[Ints, Ints]:
    """As `Adjacency.follow`, without an index, which would cost more to build than a few reasons do."""
    starts, ends = mentions[np.isin(mentions[:, int(is_inverse)], nodes)].T[:: -1 if is_inverse else 1]
    order = np.argsort(starts, kind="stable")
    owners, rows = matches(starts[order], nodes)
    return owners, ends[order[rows]]


def rule_in_words(reason: Reason, cues: Sequence[str], citer: Citer) -> str:
    nodes, premises = ["A", *"XY"[: len(reason.steps) - 1], "B"], []
    direction = -1 if reason.relation % 2 else 1  # so that a rule reads the same from either end
    for step, (start, end) in zip(reason.steps, pairwise(nodes[::direction]), strict=True):
        cue, is_inverse = mention_of(step, cues) if step < 0 else ("", bool(step % 2))
        start, end = (end, start) if is_inverse else (start, end)
        mention = f"the text of {start} names {end}" + f" shortly after “{cue}”" * bool(cue)
        premises.append(mention if step < 0 else f"{start} {citer.predicate(step)} {end}")
    return f"If {' and '.join(premises[::direction])}, then A {citer.predicate(reason.relation)} B."
