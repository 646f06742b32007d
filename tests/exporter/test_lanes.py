import threading
import time
from functools import partial
from queue import SimpleQueue

from exporter.lanes import Lane


def test_calls_run_in_the_order_of_their_times_and_outlive_a_fault(caplog):
    lane, done = Lane("ordered", 1), SimpleQueue()
    lane.add(partial(done.put, "never"), 3600)
    lane.add(partial(done.put, "second"), 0.5)
    lane.add(partial(int, "x"))
    lane.add(partial(done.put, "first"))
    assert [done.get(timeout=60), done.get(timeout=60)] == ["first", "second"]
    assert "ValueError" in caplog.text


def test_calls_that_hang_get_threads_up_to_the_limit():
    lane, started, release = Lane("limited", 3), SimpleQueue(), threading.Event()
    for _ in range(10):
        lane.add(lambda: started.put(threading.get_ident()) or release.wait(60))
    threads = {started.get(timeout=60) for _ in range(3)}
    release.set()
    assert len(threads) == 3
    assert {started.get(timeout=60) for _ in range(7)} <= threads


def test_calls_that_are_quicker_than_the_head_start_stay_on_one_thread(monkeypatch):
    monkeypatch.setattr("exporter.lanes._HEAD_START", 3600)
    lane, threads = Lane("quick", 8), SimpleQueue()
    monkeypatch.setattr(lane, "_last_start", -3600.0)
    running = threading.Lock()

    def call():
        alone = running.acquire(blocking=False)
        time.sleep(0.005)
        threads.put(alone)
        running.release()

    for _ in range(20):
        lane.add(call)
    assert all(threads.get(timeout=60) for _ in range(20))
