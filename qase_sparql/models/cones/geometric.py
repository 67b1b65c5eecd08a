"""The parts of torch-geometric that the cones use. Its MessagePassing class fails on Python 3.15."""

import sys
from importlib.util import find_spec, module_from_spec

lazy from torch_geometric.utils import degree, dropout_edge, scatter, softmax

__all__ = ["degree", "dropout_edge", "scatter", "softmax"]

_PACKAGE = "torch_geometric"
# These take longer to import than torch does, and `nn` calls torch.jit.script, which torch 2.16 has removed.
_UNUSED = ("data", "datasets", "explain", "isinstance", "loader", "nn", "profile", "sampler", "transforms")


def _import_without_unused_parts() -> None:
    """They are still imported if a program comes to use them."""
    spec = find_spec(_PACKAGE)
    assert spec
    assert spec.loader
    package = sys.modules[_PACKAGE] = module_from_spec(spec)
    vars(package)["__lazy_modules__"] = {f"{_PACKAGE}.{name}" for name in _UNUSED}
    spec.loader.exec_module(package)


if _PACKAGE not in sys.modules:
    _import_without_unused_parts()
