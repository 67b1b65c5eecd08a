"""What every stage of one training run needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch

from qase_sparql.graph.graph import Graph
from qase_sparql.models.compute.effort import Effort
from qase_trainer.hiding.history import ReleaseStep
from qase_trainer.runtime.checkpoint import Checkpoint
from qase_trainer.runtime.config import Config
from qase_trainer.runtime.processes import ALONE, TrainingProcesses
from qase_trainer.runtime.progress import Progress


@dataclass(frozen=True)
class TrainingContext:
    """The graph, the settings and the means of one run."""

    graph: Graph
    config: Config
    device: torch.device
    seed: int
    progress: Progress
    effort: Effort = field(default_factory=Effort)
    processes: TrainingProcesses = ALONE
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    history: Sequence[ReleaseStep] = ()
    text_model: str = ""
    dense_effort: Effort = field(default_factory=Effort)  # for the embedding and the cones, which run on the device
