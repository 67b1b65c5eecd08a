"""The search for look-alikes, against comparing every pair."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from qase_sparql.models.compute.effort import Effort
from qase_sparql.models.evidence.sources.text_regression import ridge_weights
from qase_sparql.models.text.encoder import DenseVectors
from qase_sparql.models.text.vectors import SparseVectors

ENTITIES = st.integers(0, 11)


@given(
    st.lists(st.tuples(ENTITIES, st.integers(0, 7)), max_size=60), st.sets(ENTITIES), st.sets(ENTITIES), st.booleans()
)
def test_the_nearest_are_those_of_a_full_comparison(rows, asked, pool, is_dense):
    vectors = SparseVectors.tf_idf(*np.array(rows, np.int64).reshape(-1, 2).T, 12)
    matrix = vectors.matrix.toarray()
    vectors = DenseVectors(torch.from_numpy(matrix), vectors) if is_dense else vectors
    found = vectors.nearest(np.array(sorted(asked), np.int64), np.array(sorted(pool), np.int64), 3, Effort())
    assert found.similarities == pytest.approx((matrix[found.entities] * matrix[found.others]).sum(axis=1), abs=1e-5)
    for entity in asked:
        best = sorted((each for other in pool - {entity} if (each := matrix[entity] @ matrix[other]) > 0), reverse=True)
        assert found.similarities[found.entities == entity][:3] == pytest.approx(best[:3], abs=1e-5)


@given(st.lists(st.tuples(ENTITIES, st.integers(0, 7)), max_size=60), st.sets(ENTITIES), st.booleans())
def test_ridge_weights_are_those_of_one_regression_for_each_entity(rows, pool, is_dense):
    words, names = (SparseVectors.tf_idf(*np.array(rows[half::2], np.int64).reshape(-1, 2).T, 12) for half in (0, 1))
    gram = sum((each.matrix @ each.matrix.T).toarray() for each in (words, names)) / 2
    vectors = words.beside(names)
    vectors = DenseVectors(torch.from_numpy(vectors.matrix.toarray()), vectors) if is_dense else vectors
    voters = vectors.nearest(np.arange(12), np.array(sorted(pool), np.int64), 4, Effort())
    weights = ridge_weights(vectors, voters)
    np.fill_diagonal(gram, 1.5)
    for entity in set(voters.entities.tolist()):
        own = voters.others[voters.entities == entity]
        expected = np.linalg.solve(gram[np.ix_(own, own)], gram[entity, own])
        assert weights[voters.entities == entity] == pytest.approx(expected, abs=1e-4)
