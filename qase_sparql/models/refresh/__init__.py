"""Applying a trained model to changed data, and to verdicts, without training."""
