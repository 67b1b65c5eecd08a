import numpy as np
import pytest

from qase_sparql.graph import adjacency


@pytest.mark.parametrize("count", [0, 5, 40, 64, 300])
def test_slots_are_followed_alike_inside_and_beyond_the_direct_table(count, monkeypatch):
    monkeypatch.setattr(adjacency, "_FEWEST_DIRECT_SLOTS", 0)
    links = np.unique(np.random.default_rng(count).integers([50, 6, 50], size=(count, 3)), axis=0)
    relations, sources = np.divmod(np.arange(12 * 50), 50)
    rows, targets = adjacency.Adjacency(links, 50, 6).follow(sources, relations)
    found = np.column_stack([sources[rows], relations[rows], targets])
    assert sorted(found.tolist()) == sorted(adjacency.both_ways(links).tolist())
