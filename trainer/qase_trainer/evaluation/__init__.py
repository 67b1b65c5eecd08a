"""Measuring a model on a user's own test links and queries."""
