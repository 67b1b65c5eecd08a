"""A cone model as it is kept: its design, and its weights."""

from dataclasses import dataclass
from typing import Literal

from qase_sparql.arrays import Floats


@dataclass(frozen=True)
class ConeDesign:
    architecture: Literal["single", "cone-wise", "hyperplane-wise"] = "single"
    composition: Literal["rotation", "multiplication", "correlation"] = "rotation"
    weighting: Literal["symmetric", "attention"] = "symmetric"
    pooling: Literal["target", "sum", "max"] = "target"
    cones: int = 2
    hyperplanes: int = 4
    layers: int = 3
    grounding: bool = True  # between layers, a variable also speaks as the entities that it most resembles
    batch_norm: bool = False
    offsets: bool = True  # without offsets and biases, the cones have their tips at the origin, as in the thesis
    edge_dropout: float = 0
    cone_dropout: float = 0


@dataclass(frozen=True)
class Cones:
    design: ConeDesign
    weights: dict[str, Floats]  # the network's
    apertures: dict[str, Floats]  # see `apertures.py`
