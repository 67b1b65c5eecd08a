"""Entities that are probably one thing under two IRIs."""

from qase_sparql.models.duplicates.duplicates import Duplicates

__all__ = ["Duplicates"]
