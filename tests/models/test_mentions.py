import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qase_sparql.models.text.mentions import NO_CUE, Phrases, find_mentions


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


NAMES = st.lists(
    st.tuples(st.lists(st.integers(0, 3), min_size=1, max_size=3), st.integers(0, 19)), min_size=1, max_size=40
)


@given(st.lists(st.lists(st.integers(0, 4), max_size=30), min_size=1, max_size=6), NAMES)
def test_mentions_are_those_of_a_scan_from_left_to_right(texts, named):
    names, bearers = [name for name, _ in named], np.array([bearer for _, bearer in named])
    found = find_mentions(phrases(texts), phrases(names), bearers)
    assert set(map(tuple, found.tolist())) == set(naive_mentions(texts, names, bearers.tolist()))
