import numpy as np
import pytest
import torch

from qase_sparql.models.compute.device_vectors import DeviceVectors

ON_A_GPU = pytest.param(
    torch, "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
)


@pytest.mark.parametrize(("library", "device"), [(np, "cpu"), (torch, "cpu"), ON_A_GPU])
def test_each_library_and_device_gives_the_same_scores(library, device):
    vectors, queries = np.split(np.random.default_rng(0).standard_normal((30, 8), np.float32), [25])
    vectors.flags.writeable = False  # as those of a model file are
    found = DeviceVectors(library, device, vectors).scores(queries, lambda dots, exp: exp(-abs(dots)))
    expected = [[np.exp(-abs(sum(query * vector))) for vector in vectors] for query in queries]
    assert found == pytest.approx(np.array(expected), rel=1e-4)
