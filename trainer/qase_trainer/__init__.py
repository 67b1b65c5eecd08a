"""Training a model on a graph."""

from qase_trainer.training import train

__all__ = ["train"]
