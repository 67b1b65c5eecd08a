"""Training a model on a graph, and measuring it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qase_trainer.training import train

__all__ = ["train"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that evaluating a model does not wait for torch.
    if name != "train":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from qase_trainer.training import train

    return train
