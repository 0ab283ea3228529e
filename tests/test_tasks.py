import threading

from natstats._base import Cores, result_of, threads_for_a_call


def test_a_call_gets_one_thread_only_while_tasks_keep_every_core_busy(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    cores, may_end = Cores(2), threading.Event()
    alone = result_of(cores.start(threads_for_a_call))
    other = cores.start(may_end.wait)
    beside_another = result_of(cores.start(threads_for_a_call))
    may_end.set()
    result_of(other)
    assert (alone, beside_another, threads_for_a_call()) == (2, 1, 2)
