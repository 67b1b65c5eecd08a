"""A link's main reason, as a row of integers. The source that gave it puts it into words when someone asks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qase_sparql.arrays import Floats, Ints
from qase_sparql.graph.delta import Delta

SOURCE, RELATION = 0, 1
TERMS, STEPS, COUNTS = slice(2, 4), slice(4, 7), slice(7, 9)
IS_WEAK = COUNTS.stop  # 1 if the link's score is much higher than this reason alone would make it
WIDTH = IS_WEAK + 1
UNUSED = -1
ACCEPTED = -2  # in place of a source: a person's verdict


@dataclass(frozen=True)
class Reason:
    """One row, less its unused places. What its terms, steps and counts mean is up to its source."""

    source: int  # its place among the model's sources; UNUSED if there is no reason
    relation: int  # the link's predicate, from the end that the reason starts at
    terms: tuple[int, ...]
    steps: tuple[int, ...]  # relations, or codes below -1 of the source's own
    counts: tuple[int, ...]
    is_weak: bool

    @classmethod
    def from_row(cls, row: Ints) -> Reason:
        cells = row.tolist()
        terms, steps, counts = (
            tuple(each for each in cells[part] if each != UNUSED) for part in (TERMS, STEPS, COUNTS)
        )
        return cls(cells[SOURCE], cells[RELATION], terms, steps, counts, cells[IS_WEAK] == 1)


class Reasons(NamedTuple):
    """A reason for each of some pairs."""

    strengths: Floats  # about the chance that the link holds on this reason alone; 0 where there is none
    rows: Ints

    @classmethod
    def none(cls, count: int) -> Reasons:
        return cls(np.zeros(count, np.float32), np.full((count, WIDTH), UNUSED))

    def or_stronger(self, other: Reasons) -> Reasons:
        is_stronger = other.strengths > self.strengths
        return Reasons(
            np.maximum(self.strengths, other.strengths), np.where(is_stronger[:, None], other.rows, self.rows)
        )


def renumbered_reasons(old: Ints, delta: Delta) -> Ints:
    """One that has lost a term or a predicate is no reason any more."""
    new = old.copy()
    new[:, RELATION], new[:, TERMS] = delta.relations[old[:, RELATION]], delta.terms[old[:, TERMS]]
    new[:, STEPS] = np.where(old[:, STEPS] < 0, old[:, STEPS], delta.relations[old[:, STEPS].clip(0)])
    new[((new < 0) & (old >= 0)).any(axis=1)] = UNUSED
    return new
