"""Applying a trained model to changed data, without training."""
