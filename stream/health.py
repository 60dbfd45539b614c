"""Whether a worker should be restarted, and apart from that, whether it is at work."""

import time
from collections.abc import Callable

from stream.worker import Worker

# An idle home finishes an empty batch every 5 s. With no broker it is given up, well within this time.
STALL_SECONDS = 120
SILENCE_SECONDS = 7  # two of the questions that the worker asks the broker every 3 s


class Health:
    """Each check gives its faults in words, and none if all is well."""

    def __init__(self, worker: Worker, clock: Callable[[], float] = time.monotonic) -> None:
        self._worker, self._clock = worker, clock
        self._answered = clock()

    def broker_answered(self) -> None:
        self._answered = self._clock()

    def liveness(self) -> list[str]:
        """Only what a restart may mend, which a broker that is down or a long restore is not."""
        return [
            f"home {number} has made no progress for {idle:.0f} s"
            for number, tenure in sorted(self._worker.tenures.items())
            if (idle := self._clock() - tenure.progressed) > STALL_SECONDS
        ]

    def readiness(self) -> list[str]:
        """The model needs no check: without one there is no worker."""
        if (homes := self._worker.homes) is None:
            faults = ["not in the group"]
        else:
            faults = [
                f"home {number} is not restored" for number in sorted(homes - self._worker.tenures.keys())
            ]
        if self._clock() - self._answered > SILENCE_SECONDS:
            faults.append("the broker is not answering")
        return faults + self.liveness()
