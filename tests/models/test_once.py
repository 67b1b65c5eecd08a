import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from qase_sparql.once import shared_property


class Holder:
    def __init__(self, work):
        self.work = work

    @shared_property
    def value(self):
        return self.work()


def test_threads_that_ask_together_get_one_value():
    holder = Holder(lambda: time.sleep(0.05) or object())
    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(lambda _: holder.value, range(8)))) == 1


def test_one_instance_does_not_wait_for_another():
    meeting = threading.Barrier(2, timeout=20)
    with ThreadPoolExecutor(2) as threads:
        assert set(threads.map(lambda _: Holder(meeting.wait).value, range(2))) == {0, 1}


def test_a_failure_is_not_kept():
    holder = Holder(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        _ = holder.value
    holder.work = lambda: 7
    assert holder.value == 7
