"""What every stage of one training run needs."""

from dataclasses import dataclass, field

import torch

from qase_sparql.models.effort import Effort
from qase_sparql.store.graph import Graph
from qase_trainer.checkpoint import Checkpoint
from qase_trainer.config import Config
from qase_trainer.progress import Progress
from qase_trainer.team import ALONE, Team


@dataclass(frozen=True)
class Run:
    graph: Graph
    config: Config
    device: torch.device
    seed: int
    progress: Progress
    effort: Effort = field(default_factory=Effort)
    team: Team = ALONE
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
