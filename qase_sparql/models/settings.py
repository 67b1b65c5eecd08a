"""How the search combines scores. The settings travel with the model."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from qase_sparql.arrays import Floats


@dataclass(frozen=True)
class SearchSettings:
    t_norm: Literal["product", "godel"] = "product"
    disjunction: Literal["max", "noisy-or"] = "max"  # the conorms of Gödel and of the product
    negation: Literal["standard", "cosine"] = "standard"
    beam_width: int = 64  # in ranking, the partial answers that are scored against every entity
    budget: int = 1_000_000  # the most rows that one step may make

    def conjoin(self, left: Floats, right: Floats) -> Floats:
        return left * right if self.t_norm == "product" else np.minimum(left, right)

    def negate(self, scores: Floats) -> Floats:
        return 1 - scores if self.negation == "standard" else (1 + np.cos(np.pi * scores)) / 2
