"""Runs fits side by side. The libraries release the interpreter's lock, so threads do, and share the rows."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from joblib import cpu_count
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

T = TypeVar("T")

Progress = Callable[[int, int], None]

_MOST_THREADS = 8  # each holds a sample and a model


class Jobs:
    """Counts finished jobs towards a total that is known beforehand."""

    def __init__(self, pool: ThreadPoolExecutor, total: int, progress: Progress) -> None:
        self._pool, self._total, self._progress = pool, total, progress
        self._done = 0
        progress(0, total)

    def run(self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """Their results, in their order."""
        futures = [self._pool.submit(job) for job in jobs]
        pending = set(futures)
        while pending:
            # Once polars is imported, Ctrl-C no longer ends a wait that has no timeout.
            finished, pending = wait(pending, timeout=0.2, return_when=FIRST_COMPLETED)
            self._done += len([future.result() for future in finished])
            self._progress(self._done, self._total)
        return [future.result() for future in futures]


@contextmanager
def side_by_side(total: int, progress: Progress) -> Iterator[Jobs]:
    """Each job keeps to one thread, so its result does not depend on the number of cores."""
    # OpenMP's limit holds for one thread only, so each sets its own.
    pool = ThreadPoolExecutor(
        min(cpu_count(), _MOST_THREADS), initializer=threadpool_limits, initargs=(1, "openmp")
    )
    with threadpool_limits(1), warnings.catch_warnings():
        # A fit that stopped short is judged like any other: by what it earns.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", module=r"sklearn\.linear_model\._glm")
        warnings.filterwarnings("ignore", ".* encountered in reduce")  # it sums inputs to look for infinity
        try:
            yield Jobs(pool, total, progress)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
