"""The parts of torch-geometric that the cones use. Its MessagePassing class fails on Python 3.15."""

from unittest.mock import patch

import torch

# On import it compiles two classes of its pooling layers with torch.jit.script, which torch 2.16 has removed.
with patch.object(torch.jit, "script", lambda plain: plain, create=True):
    from torch_geometric.utils import degree, dropout_edge, scatter, softmax

__all__ = ["degree", "dropout_edge", "scatter", "softmax"]
