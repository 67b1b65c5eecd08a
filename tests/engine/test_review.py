import random
from collections import Counter
from functools import cache

import pytest

from qase_sparql.engine.curation.review import GroupReview
from qase_sparql.engine.curation.sampling import most_wrong
from qase_sparql.engine.curation.suggest import PredictedLinks
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.graph.reading import read_graph
from qase_sparql.models.verdicts.lines import Verdict
from qase_sparql.store.sources import load
from tests.handmade import model_with, store_of

bound = cache(most_wrong)


@pytest.mark.parametrize(("size", "wrong"), [(20, 1), (60, 3), (60, 30), (200, 21), (400, 40)])
def test_the_exact_chance_that_the_bound_is_ever_wrong(size, wrong):
    """Every order of drawing is followed, for a curator who stops at the first wrong bound."""
    chances, failed = {0: 1.0}, 0
    for sampled in range(size):
        after = Counter()
        for seen, chance in chances.items():
            is_wrong = (wrong - seen) / (size - sampled)
            after.update({seen + 1: chance * is_wrong, seen: chance * (1 - is_wrong)})
        chances = {seen: chance for seen, chance in after.items() if chance and bound(size, sampled + 1, seen) >= wrong}
        failed += after.total() - sum(chances.values())
    assert failed <= 0.05


def test_a_short_clean_sample_is_enough():
    assert (most_wrong(5000, 0, 0), most_wrong(5000, 35, 0) <= 500, most_wrong(50, 50, 4)) == (5000, True, 4)


def test_only_the_drawn_order_counts_and_unread_links_leave_the_group():
    store = store_of(" ".join(f":e{n} :p :a, :c ." for n in range(100)) + " :b :r :d .")
    model = model_with(store, {f"e{n} p b": 0.8 for n in range(100)})
    state = EngineState(load(store), read_graph(load(store)), model)
    review = GroupReview(state, PredictedLinks(state), random.Random(0))
    order = [
        (state.graph.terms[s], state.graph.predicates[p], state.graph.terms[o])
        for s, p, o in review.progress(state).rest
    ]

    def progress(accepted=(), rejected=(), unread=()):
        parts = ((accepted, True, {}), (rejected, False, {}), (unread, True, {"batch": "b"}))
        found = review.progress(
            state.with_verdicts({order[n]: Verdict(order[n], *more) for own, *more in parts for n in own})
        )
        return len(found.sample), found.wrong, len(found.rest), found.least_right

    assert progress(range(30)) == (30, 0, 70, 70 - most_wrong(100, 30, 0))
    assert progress(range(1, 30)) == (0, 0, 71, 0)
    assert progress(range(1, 30), [0]) == (30, 1, 70, 71 - most_wrong(100, 30, 1))
    assert progress(range(10, 40), unread=range(10)) == (30, 0, 60, 60 - most_wrong(90, 30, 0))
    assert progress(range(30), range(50, 90))[3] == 0
