import itertools
import math

import numpy as np
import pytest
import torch

from qase_sparql.deadline import Deadline
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.compute.embedding import Embedding
from qase_sparql.models.cones.compgcn import compose
from qase_sparql.models.cones.network import AnswerSpace, GraphBatch
from qase_sparql.models.cones.queries import Queries
from qase_sparql.store.sources import load
from qase_trainer.cones.losses import LOSSES, Samples
from qase_trainer.cones.training import ConeTrainer
from qase_trainer.hiding.folds import Fold
from qase_trainer.runtime.config import read_config
from qase_trainer.runtime.context import TrainingContext
from qase_trainer.runtime.progress import SILENT
from qase_trainer.sampling import SHAPES
from tests.handmade import store_of


def test_with_no_offsets_membership_is_equation_2():
    generator = torch.Generator().manual_seed(0)
    normals, entities = torch.randn(5, 2, 3, 4, generator=generator), torch.randn(200, 4, generator=generator)
    inside = AnswerSpace(normals, torch.zeros(5, 2, 3)).margins(entities) > 0
    assert torch.equal(inside, (normals @ entities.T).clamp(min=0).prod(2).sum(1) > 0)
    assert 0 < inside.sum() < inside.numel()


ROOT_HALF = math.sqrt(0.5)
SOFTMIN = math.exp(-0.6) / (math.exp(-0.6) + math.exp(0.8))
NORMAL = -0.01 * ROOT_HALF + (0.6 - 0.008) / 2


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("margin", math.log(1 + 2 / math.e) + math.log(1 + 1 / (math.exp(-3) + math.exp(4)))),
        ("normal", NORMAL),
        ("softmin", -0.01 * ROOT_HALF + 0.6 * SOFTMIN - 0.008 * (1 - SOFTMIN)),
        ("diversity", NORMAL - 2 * 0.5 + 0.5 * -1),
    ],
)
def test_losses_on_the_first_quadrant(name, expected):
    """One cone. The answer is (1, 1), and the non-answer (3, -4), whose cosines are 0.6 and -0.8."""
    space = AnswerSpace(torch.eye(2)[None, None], torch.zeros(1, 1, 2))
    answer, other = (
        Samples(torch.tensor([[point]]), torch.zeros(1, 1), torch.ones(1, 1, dtype=bool))
        for point in ([1.0, 1], [3.0, -4])
    )
    assert float(LOSSES[name](space, answer, other)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "expected"), [("multiplication", [3, 8]), ("rotation", [-5, 10]), ("correlation", [11, 10])]
)
def test_compositions(kind, expected):
    assert compose(kind, torch.tensor([1.0, 2]), torch.tensor([3.0, 4])).tolist() == pytest.approx(expected)


CHOICES = {
    "architecture": ["single", "cone-wise", "hyperplane-wise"],
    "composition": ["rotation", "multiplication", "correlation"],
    "weighting": ["symmetric", "attention"],
    "pooling": ["target", "sum", "max"],
}
DESIGNS = [dict(zip(CHOICES, values, strict=True)) for values in itertools.product(*CHOICES.values())]
DESIGNS += [
    {"loss": loss, "embeddings": "learned", "batch_norm": True, "edge_dropout": 0.2, "cone_dropout": 0.3}
    for loss in LOSSES
]


@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: "-".join(map(str, design.values())))
def test_every_design_trains_and_depends_on_the_predicate(design):
    graph = read_graph(load(store_of(" ".join(f":e{n} :p :e{(n + 1) % 9} ; :q :e{(n + 3) % 9} ." for n in range(9)))))
    random = np.random.default_rng(0)
    embedding = Embedding(random.standard_normal((9, 8), np.float32), random.standard_normal((4, 8), np.float32))
    run = TrainingContext(
        graph, read_config({"cones": design | {"steps": 3, "batch": 9}}), torch.device("cpu"), 0, SILENT
    )
    trainer = ConeTrainer(run, Fold(graph.links, graph.links[:0], graph.links[:0]), embedding)
    untrained = trainer.network.head.weight.clone()
    trainer.fit(Deadline())
    network = trainer.network.eval()
    assert not torch.equal(untrained, network.head.weight)

    def margins(*groups):
        return network.margins(network(GraphBatch.of(groups, run.device)))

    # Two queries that differ only in the predicate farthest from the target.
    pair = Queries(SHAPES["2p"], np.zeros((2, 3), int), np.array([[0, 0, 0], [0, 0, 2]]))
    first, second = margins(pair)
    assert torch.isfinite(first).all()
    assert not torch.allclose(first, second, atol=1e-3)
    other_shape = Queries(SHAPES["3i"], np.ones((1, 4), int), np.zeros((1, 4), int))
    assert torch.allclose(margins(other_shape, pair)[1], first, atol=1e-3)
