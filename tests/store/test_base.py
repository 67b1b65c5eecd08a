import tracemalloc

import pytest

from qase_sparql.errors import TooCostlyError
from qase_sparql.store import base
from qase_sparql.store.sources import load
from tests.conftest import CATALOGUE


def test_a_refused_result_is_freed_while_its_error_lives(monkeypatch):
    store, limit = load(CATALOGUE), 8 << 20
    monkeypatch.setattr(base, "LARGEST_HELD_RESULT", limit)
    monkeypatch.setattr(type(store), "stream", lambda *_: (bytes(1 << 16) for _ in range(1000)))
    tracemalloc.start()
    try:
        with pytest.raises(TooCostlyError, match="pass 8 MB") as _alive:
            store.query("ASK {}", base.TSV, base.Call())
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < limit / 10 < limit < peak
