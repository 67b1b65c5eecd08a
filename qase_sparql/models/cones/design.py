"""A cone model as it is kept: its design, and its weights."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from qase_sparql.arrays import Floats
from qase_sparql.models.settings import Amount, Count

FEATURES_VERSION = 1  # rises when one of these changes its meaning or its place
# What an aperture reads of a query and an entity, and what the branch network reads of each branch.
APERTURE_FEATURES = (
    *("margin", "constant", "best_margin", "log_inside", "log1p_doubtful", "log_doubtful"),
    *("branches_met", "one_unmet", "empty_slots", "log_slot_sizes", "empty_and_one_unmet"),
)
BRANCH_FEATURES = (
    *("is_met", "margin", "over_best", "over_all", "over_known", "share", "log_known", "none_known", "log_inside"),
    *("support", "support_over_best", "support_chance", "log_slot_size", "is_empty", "log_degree"),
    *("log1p_nearness", "log_nearness", "log_sure_before", "support_share", "is_anchor"),
    *("two_steps", "three_steps", "several_anchors"),
)


class ConeDesign(Struct, frozen=True, forbid_unknown_fields=True):
    """The shape of the cones' network."""

    architecture: Literal["single", "cone-wise", "hyperplane-wise"] = "single"
    composition: Literal["rotation", "multiplication", "correlation"] = "rotation"
    weighting: Literal["symmetric", "attention"] = "symmetric"
    pooling: Literal["target", "sum", "max"] = "target"
    cones: Count = 2
    hyperplanes: Count = 4
    layers: Count = 3
    grounding: bool = True  # between layers, a variable also speaks as the entities that it most resembles
    batch_norm: bool = False
    offsets: bool = True  # without offsets and biases, the cones have their tips at the origin, as in the thesis
    edge_dropout: Amount = 0
    cone_dropout: Amount = 0


@dataclass(frozen=True)
class Cones:
    """Trained cones."""

    design: ConeDesign
    weights: dict[str, Floats]  # the network's
    apertures: dict[str, Floats]  # see `apertures.py`
