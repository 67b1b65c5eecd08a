"""A SPARQL engine that answers exactly, and adds the answers that the graph is missing."""

from qase_sparql.errors import QaseError

# Imported on first use, so that the command line and the store's workers start quickly.
lazy from qase_sparql.api import Engine
lazy from qase_sparql.models.model import Model

__all__ = ["Engine", "Model", "QaseError"]
