"""The steps that a path may take: along a link, or from a text to an entity that it names.

Mentions count as further predicates, after the graph's own: first any mention, and then one for each *cue*, a word
that often comes shortly before a name.
"""

from collections.abc import Sequence
from heapq import nsmallest

import numpy as np

from qase_sparql.arrays import Ints
from qase_sparql.graph.adjacency import Adjacency
from qase_sparql.graph.graph import Graph
from qase_sparql.models.text.graph_text import GraphText
from qase_sparql.models.text.mentions import NO_CUE

_MOST_CUES = 150  # rarer words give no rule enough cases


def common_cues(text: GraphText) -> list[str]:
    counts, spellings = np.bincount(text.mentions[text.mentions[:, 1] != NO_CUE, 1]), text.spellings
    common = nsmallest(_MOST_CUES, np.flatnonzero(counts).tolist(), lambda word: (-counts[word], spellings[word]))
    return [spellings[word] for word in common]


def cued_mentions(text: GraphText, cues: Sequence[str]) -> Ints:
    """Rows of (entity, 0 for any mention or else 1 + the number of its cue, the entity that is named)."""
    kinds = np.full(len(text.spellings) + 1, -1)
    kinds[[text.word_number(cue) for cue in cues]] = np.arange(1, len(cues) + 1)
    kinds[NO_CUE] = 0
    mentions = np.column_stack([text.mentions[:, 0], kinds[text.mentions[:, 1]], text.mentions[:, 2]])
    return mentions[mentions[:, 1] >= 0]


def mention_steps(text: GraphText, cues: Sequence[str], entity_count: int) -> Adjacency:
    return Adjacency(cued_mentions(text, cues), entity_count, 1 + len(cues))


def plain_mentions(text: GraphText) -> Ints:
    """Rows of (entity, the entity that its text names)."""
    return np.asarray(text.mentions[text.mentions[:, 1] == NO_CUE][:, [0, 2]])


def all_steps(graph: Graph, text: GraphText, cues: Sequence[str]) -> Adjacency:
    """The links and the mentions in one."""
    first, mentions = graph.link_predicate_count, cued_mentions(text, cues)
    edges = np.concatenate([graph.links, mentions + np.array([0, first, 0])])
    return Adjacency(edges, graph.entity_count, first + 1 + len(cues))


def as_reason_steps(bodies: Ints, link_predicate_count: int) -> Ints:
    """With each mention as a code below -1, which no change to the graph's predicates can shift."""
    return np.where(bodies >= 2 * link_predicate_count, 2 * link_predicate_count - bodies - 2, bodies)


def mention_of(step: int, cues: Sequence[str]) -> tuple[str, bool]:
    """For such a code: its cue, or "" for any mention, and whether the step runs from the name back to the text."""
    kind, is_inverse = divmod(-step - 2, 2)
    return ["", *cues][kind], bool(is_inverse)
