"""How good one query's predicted answers are."""

from collections.abc import Collection, Mapping

import numpy as np

from qase_sparql.arrays import Floats


def set_metrics(predicted: Collection[str], missing: Collection[str]) -> dict[str, float]:
    """An empty prediction scores 0."""
    found = len(set(predicted).intersection(missing))
    return {
        "precision": found / max(len(predicted), 1),
        "recall": found / len(missing),
        "f1": 2 * found / (len(predicted) + len(missing)),
        "answer_set_size": len(predicted),
    }


def ranks(scores: Mapping[str, float], missing: Collection[str]) -> Floats:
    """Each missing answer is ranked among the non-answers, ties at their middle. One not listed ranks last."""
    wanted = set(missing)
    rivals = np.sort([-score for answer, score in scores.items() if answer not in wanted])
    own = np.array([-scores.get(answer, -np.inf) for answer in wanted])
    return np.where(np.isfinite(own), 1 + (rivals.searchsorted(own) + rivals.searchsorted(own, "right")) / 2, np.inf)


def summed_up(places: Floats) -> dict[str, float]:
    return {"mrr": float((1 / places).mean())} | {f"hits@{k}": float((places <= k).mean()) for k in (1, 3, 10)}


def rank_metrics(scores: Mapping[str, float], missing: Collection[str]) -> dict[str, float]:
    return summed_up(ranks(scores, missing))
