import multiprocessing
import threading
import weakref

import pytest

from fusekit.threads import thread_map


@pytest.fixture(autouse=True)
def _three_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")


def meet_and_double(items):
    """Works only if three threads run at once."""
    barrier = threading.Barrier(3, timeout=20)
    return thread_map(lambda item: barrier.wait() * 0 + 2 * item, items)


def test_items_run_at_once_and_come_back_in_order():
    assert meet_and_double(range(6)) == [0, 2, 4, 6, 8, 10]


def test_nested_calls_do_not_wait_for_each_other():
    table = thread_map(lambda row: thread_map(lambda column: row * column, range(5)), range(5))

    assert table == [[row * column for column in range(5)] for row in range(5)]


def test_a_nested_call_keeps_nothing_alive_while_the_threads_are_busy():
    barrier = threading.Barrier(3, timeout=20)

    def is_freed(_):
        barrier.wait()
        temporary = weakref.ref(value := threading.Event())
        thread_map(lambda _, kept=value: kept, range(3))
        del value
        freed = temporary() is None
        barrier.wait()
        return freed

    assert thread_map(is_freed, range(3)) == [True] * 3


@pytest.mark.parametrize("bad", range(4))
def test_an_error_reaches_the_caller(bad):
    with pytest.raises(ZeroDivisionError):
        thread_map(lambda item: 1 / (item - bad), range(4))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
def test_a_forked_child_gets_threads_of_its_own():
    meet_and_double(range(3))

    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(meet_and_double, [range(3)]) == [0, 2, 4]
