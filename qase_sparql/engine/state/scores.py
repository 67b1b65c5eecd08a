"""Scores as users see them."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from qase_sparql.arrays import Floats

_DIGITS = 6
# Rounding can lift a score over a threshold, so searches look this far below it.
SLACK = 1 - 1e-5


def rounded(scores: Floats) -> Floats:
    scale = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(np.maximum(scores, 1e-200, dtype=np.float64))))
    return np.asarray(np.round(scores * scale) / scale)


def decimal(score: float, for_store: bool = False) -> str:
    """As an xsd:decimal in SPARQL's syntax. The store computes with 18 places at most."""
    if 1e-4 <= score < 0.999:
        return f"{score:.{_DIGITS}g}"
    text = format(Decimal(f"{round(score, 18) if for_store and score < 1e-12 else score:.{_DIGITS}g}"), "f")
    return text if "." in text else text + ".0"


def best_set_size(scores: Floats) -> int:
    """How many of these falling scores give the highest expected F1, given that at least one is true."""
    if not len(scores):
        return 0
    chances = scores / -np.expm1(np.log1p(-scores).sum())
    hits = np.cumsum(chances)
    return int(np.argmax(hits / (np.arange(1, len(hits) + 1) + hits[-1]))) + 1


def note_on_auto(scores: Floats) -> Iterator[str]:
    """For the rows that min_score=auto gives, if they are probably all wrong."""
    if len(scores) and (chance := float(-np.expm1(np.log1p(-scores).sum()))) < 0.5:
        said = f"only {chance:.0%}" if chance >= 0.01 else "under 1%"
        yield f"min_score=auto gives guesses even if nothing is missing. The chance that any is true is {said}."
