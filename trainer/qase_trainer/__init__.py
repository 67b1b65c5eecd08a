"""Training a model on a graph, and measuring it."""

lazy from qase_trainer.training import train  # so that evaluating a model does not wait for torch

__all__ = ["train"]
