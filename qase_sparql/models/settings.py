"""How the search combines scores. The settings travel with the model."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from qase_sparql.arrays import Floats

# A setting's description is what an error says that it must be.
Count = Annotated[int, Meta(gt=0, description="a whole number above 0")]
Amount = Annotated[float, Meta(ge=0, description="a number, 0 or more")]


class SearchSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The table `[search]` of a config."""

    t_norm: Literal["product", "godel"] = "product"
    disjunction: Literal["max", "noisy-or"] = "max"  # the conorms of Gödel and of the product
    negation: Literal["standard", "cosine"] = "standard"
    beam_width: Count = 64  # in ranking, the partial answers that are scored against every entity
    budget: Count = 1_000_000  # the most rows that one step may make

    def conjoin(self, left: Floats, right: Floats) -> Floats:
        return left * right if self.t_norm == "product" else np.minimum(left, right)

    def negate(self, scores: Floats) -> Floats:
        return 1 - scores if self.negation == "standard" else (1 + np.cos(np.pi * scores)) / 2
