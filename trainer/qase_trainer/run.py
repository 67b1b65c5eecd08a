"""What every stage of one training run needs."""

from dataclasses import dataclass

import torch

from qase_sparql.store.graph import Graph
from qase_trainer.config import Config
from qase_trainer.progress import Progress


@dataclass(frozen=True)
class Run:
    graph: Graph
    config: Config
    device: torch.device
    seed: int
    progress: Progress
