"""What a branch reads of an entity's own links, with hand-set margins."""

import numpy as np
import pytest
import torch

from qase_sparql.graph.adjacency import Adjacency
from qase_sparql.models.cones.branches import combined, read_branches
from qase_sparql.models.cones.queries import ALL_OF, ANCHOR, ANY_OF, SAME, Queries, Shape
from qase_trainer.sampling import SHAPES


def test_support_is_the_best_margin_among_an_entitys_neighbours():
    # The anchor 0 leads to 1 by the first predicate. 1, 2 and 3 lead on by the second.
    links = np.array([[0, 0, 1], [1, 1, 4], [2, 1, 5], [3, 1, 5]])
    margins = torch.tensor([[0.0, 1, -2, -3, 0, 0, 0]])
    query = Queries(SHAPES["2p"], np.zeros((1, 3), int), np.array([[0, 2, 0]]))
    _, branches = read_branches(query, lambda groups: [margins] * len(groups), Adjacency(links, 7, 2))
    sure, unsure, none = branches[1].support[0, 4:].tolist()
    assert (sure > 10, unsure, none < -10) == (True, -2, True)
    assert branches[1].degrees.tolist() == [[0, 0, 0, 0, 1, 2, 0]]


def test_branches_multiply_in_an_intersection_and_the_best_counts_in_a_union():
    shape = Shape((ALL_OF, ANCHOR, ANY_OF, ANCHOR, ANCHOR), (-1, 0, 0, 2, 2))
    query = Queries(shape, np.arange(5)[None], np.array([[0, 4, SAME, 6, 8]]))
    assert query.branches == [1, 3, 4]
    assert (query.branch(4).entities[0, 1], query.branch(4).relations[0, 1]) == (4, 8)
    logs = dict(zip(query.branches, torch.tensor([0.5, 0.2, 0.6]).log(), strict=True))
    assert float(combined(shape, logs).exp()) == pytest.approx(0.3)
