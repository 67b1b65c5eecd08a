"""A SPARQL engine that answers exactly, and adds the answers that the graph is missing."""

from importlib import import_module
from typing import TYPE_CHECKING

from qase_sparql.errors import QaseError

if TYPE_CHECKING:
    from qase_sparql.api import Engine
    from qase_sparql.models.model import Model

__all__ = ["Engine", "Model", "QaseError"]
_HOMES = {"Engine": "qase_sparql.api", "Model": "qase_sparql.models.model"}


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command line and the store's workers start quickly.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
