"""A link's grounds: what its score rests on, in numbers that are the same in every state of the graph.

A verdict keeps them in its `evidence` field, and so goes on teaching after its link has been stored.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, distinct, rank_in_group, row_keys, scramble
from qase_sparql.graph.deprecation import deprecated_terms
from qase_sparql.graph.graph import Graph
from qase_sparql.models.evidence.kinds import Kinds, namespaces
from qase_sparql.models.evidence.reasons import IS_WEAK, RELATION, SOURCE, STEPS, TERMS
from qase_sparql.models.model import Model

UNKNOWN = -1
_LAST_RANK = 2
_HASHES = 1 << 20  # a clash is rare and does little harm, and the field stays short
_FIELD = re.compile(r"(0\.\d+|\de-\d+|\d\.\d+e-\d+)" + "/([0-3])/([0-2])/([01])" + "/([0-9a-f]{1,5})" * 3)


@dataclass(frozen=True)
class Grounds:
    """For some links."""

    scores: Floats  # the model's own, before any verdict
    newcomers: Ints  # 1 if the subject is one, plus 2 if the object is
    ranks: Ints  # among the guesses for the same slot
    is_weak: Ints
    sources: Ints  # of evidence
    rules: Ints  # the main reason, less the terms that it names
    premises: Ints  # the main reason, with those terms

    @classmethod
    def of_table(cls, model: Model, graph: Graph, is_newcomer: Bools) -> Grounds:
        table, reasons = model.table, model.table.reasons
        codes = newcomer_codes(table.links, is_newcomer)
        slots = row_keys([own_and_other_ends(table.links, codes)[0], table.links[:, 1]], len(codes))
        sources = np.append(name_hashes(model.sources), 0)[reasons[:, SOURCE].clip(-1)]
        steps = np.column_stack([reasons[:, RELATION], reasons[:, STEPS]])
        steps = np.where(steps < 0, steps, 2 * name_hashes(graph.predicates)[steps.clip(0) // 2] + steps % 2)
        used = distinct(reasons[:, TERMS].ravel())
        terms = name_hashes(graph.terms[each] if each >= 0 else "" for each in used.tolist())
        rules = mixed(sources, *steps.T)
        premises = mixed(rules, *terms[used.searchsorted(reasons[:, TERMS])].T)
        return cls(
            table.scores,
            codes,
            rank_in_group(slots, table.scores).clip(max=_LAST_RANK),
            (reasons[table.reason_ids, IS_WEAK] == 1).astype(np.int64),
            *((each % _HASHES)[table.reason_ids] for each in (sources, rules, premises)),
        )

    @classmethod
    def from_fields(cls, fields: list[str]) -> Grounds:
        """One that is empty or damaged gives no score, and unknown grounds."""
        found = [_FIELD.fullmatch(each) for each in fields]
        rows = [[int(part, 16) for part in each.groups()[1:]] if each else [UNKNOWN] * 6 for each in found]
        scores = np.array([float(each[1]) if each else np.nan for each in found])
        return cls(scores, *np.array(rows, np.int64).reshape(-1, 6).T)

    def field(self, row: int) -> str:
        score, *others = (column[row] for column in vars(self).values())
        return "/".join([f"{score:.3g}", *(f"{each:x}" for each in others)])

    def only(self, rows: Ints | Bools) -> Grounds:
        return Grounds(*(column[rows] for column in vars(self).values()))


def newcomers_of(graph: Graph) -> Bools:
    return Kinds(graph, namespaces(graph), deprecated_terms(graph)).newness(0) > 0.5


def newcomer_codes(links: Ints, is_newcomer: Bools) -> Ints:
    return np.asarray(is_newcomer[links[:, 0]] + 2 * is_newcomer[links[:, 2]])


def own_and_other_ends(links: Ints, codes: Ints) -> tuple[Ints, Ints]:
    """A link is about its subject, unless only its object is a newcomer."""
    return np.where(codes == 2, links[:, 2], links[:, 0]), np.where(codes == 2, links[:, 0], links[:, 2])


def name_hashes(names: Iterable[str]) -> Ints:
    return np.fromiter((crc32(name.encode()) for name in names), np.int64)


def mixed(first: Ints, *others: Ints) -> Ints:
    for column in others:
        first = scramble(first) ^ column
    return scramble(first)
