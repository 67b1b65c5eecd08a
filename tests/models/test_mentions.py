import numpy as np
import pytest

from qase_sparql.models.mentions import NO_CUE, Phrases, find_mentions


def phrases(sequences):
    return Phrases(np.array([word for each in sequences for word in each], int), np.array(list(map(len, sequences))))


def naive_mentions(texts, names, bearers):
    for number, text in enumerate(texts):
        before, place = [], 0
        while place < len(text):
            here = [name for name in names if text[place : place + len(name)] == name]
            owners = {tuple(name): {bearers[row] for row, same in enumerate(names) if same == name} for name in here}
            name = max((name for name in owners if len(owners[name]) <= 4), key=len, default=())
            yield from ((number, cue, owner) for owner in owners.get(name, ()) for cue in [NO_CUE, *before[-4:]])
            before += [text[place]] * (len(name) < 2)
            place += len(name) or 1


@pytest.mark.parametrize("seed", range(20))
def test_mentions_are_those_of_a_scan_from_left_to_right(seed):
    random = np.random.default_rng(seed)
    texts = [random.integers(5, size=random.integers(30)).tolist() for _ in range(6)]
    names = [random.integers(4, size=random.integers(1, 4)).tolist() for _ in range(2 * seed + 1)]
    bearers = random.integers(20, size=len(names))
    found = find_mentions(phrases(texts), phrases(names), bearers)
    assert set(map(tuple, found.tolist())) == set(naive_mentions(texts, names, bearers.tolist()))
