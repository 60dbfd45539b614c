import signal
import threading
import time

import pytest

from model_build.parallel import side_by_side


def test_results_come_in_the_order_of_the_jobs_and_each_is_counted():
    steps = []
    with side_by_side(3, lambda *step: steps.append(step)) as jobs:
        assert jobs.run([lambda: time.sleep(0.05) or "slow", lambda: "a", lambda: "b"]) == ["slow", "a", "b"]
    assert (steps[0], steps[-1]) == ((0, 3), (3, 3))


def test_ctrl_c_does_not_wait_for_a_fit():
    released, ended = threading.Event(), threading.Event()

    def fit():
        time.sleep(0.05)  # until the caller waits
        signal.raise_signal(signal.SIGINT)
        released.wait(10)
        ended.set()

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), side_by_side(1, lambda *step: None) as jobs:
            jobs.run([fit])
        assert not ended.is_set()
    finally:
        released.set()
        signal.signal(signal.SIGINT, before)
