"""The longest time for which a home makes no decision when a worker joins, stops or is killed."""

import random
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from itertools import count, pairwise

from ops.broker import free_ports, local_broker
from tests.deployment import Deployment, wait_for
from tests.faults.ageing import STATE, Log
from tests.faults.cluster import compacted_to
from tests.faults.rig import share
from tests.faults.watcher import Watcher
from tests.models import history_model

TARGETS = {"join": 3, "clean stop": 3, "kill -9": 10, "sole kill -9": 10}
HOMES = 4
_PAYMENTS_A_CARD = 10  # with 100,000 cards, that fills what the workers remember by default
_SECONDS_APART = 8  # and that fills the books' windows
_EAGER_CLEANER, _NO_CLEANER = {"log.cleaner.backoff.ms": 300}, {"log.cleaner.backoff.ms": 10**9}


class Site:
    """One broker, which is stopped between the stages, and workers with their default settings."""

    def __init__(self, folder, cards):
        self._folder, self._cards, self._numbers = folder, cards, count()
        (self._port,), self._stages = free_ports(1), count()

    @contextmanager
    def running(self, settings):
        (own := self._folder / f"stage{next(self._stages)}").mkdir()
        (own / "model.onnx").write_bytes(history_model())
        with ExitStack() as stack:
            address, _ = stack.enter_context(local_broker(self._folder, self._port, settings))
            yield Deployment(address, "pauses", own, stack)

    def fill(self):
        with self.running(_EAGER_CLEANER) as deployment:
            deployment.start_worker()
            producer = deployment.producer()
            for first in range(0, self._cards, 5000):
                cards = range(first, min(first + 5000, self._cards))
                rows = [self._payment(card) for card in cards for _ in range(_PAYMENTS_A_CARD)]
                deployment.send("transactions", rows, producer)
            deployment.report(self._cards * _PAYMENTS_A_CARD, seconds=600)

    def age(self, commits):
        """Returns the bytes that a home has to restore."""
        with self.running(_NO_CLEANER) as deployment:
            worker = deployment.start_worker()
            with self._watched(deployment) as (watcher, pay):
                for _ in range(150 * HOMES):
                    pay()
                    wait_for(lambda: not watcher.undecided, step=0.002)
            deployment.stop(worker)
            logs = [log for role in STATE for log in self._logs(deployment, role)]
        for log in logs:
            log.age(commits // HOMES)
        with self.running(_EAGER_CLEANER):
            wait_for(lambda: all(compacted_to(self._folder).get(log.name) == log.active for log in logs), 900)
        for log in logs:
            log.top_up()
        return sum(log.size() for log in logs) // HOMES

    def _logs(self, deployment, role):
        records, settings = deployment.records(role), deployment.settings(role)
        for home in range(HOMES):
            own = [record for record in records if record.partition() == home]
            yield Log(self._folder / "data", role, own, settings)

    def measure(self, rounds):
        """Each event moves two homes, and the last all four. The cleaner sleeps, so none is made easier."""
        pauses = defaultdict(list)
        with self.running(_NO_CLEANER) as deployment:
            first = deployment.start_worker()
            with self._watched(deployment) as (watcher, pay), _steadily(pay):
                _pause(watcher, [first], time.monotonic())
                for ending in ["clean stop", "kill -9"] * rounds:
                    since, second = time.monotonic(), deployment.start_worker()
                    pauses["join"].append(_pause(watcher, [first, second], since))
                    since = time.monotonic()
                    (second.process.kill if ending == "kill -9" else second.process.terminate)()
                    pauses[ending].append(_pause(watcher, [first], since))
                since = time.monotonic()
                first.process.kill()
                pauses["sole kill -9"].append(_pause(watcher, [deployment.start_worker()], since))
        return pauses

    @contextmanager
    def _watched(self, deployment):
        def pay():
            row = self._payment(draw.randrange(self._cards))
            watcher.undecided.add(row["transaction_id"])
            deployment.send("transactions", [row], producer)

        watcher, producer, draw = Watcher(deployment, HOMES), deployment.producer(), random.Random(0)
        watcher.start()
        try:
            yield watcher, pay
        finally:
            watcher.end()

    def _payment(self, card):
        number = next(self._numbers)
        when = {"time": 1_760_000_000 + _SECONDS_APART * number, "amount": 5 + number % 200}
        return {"transaction_id": str(number), "card_id": f"card-{card:015}", "risk": 0.01, **when}


@contextmanager
def _steadily(pay):
    def run():
        while not ending.wait(0.01):
            pay()

    ending = threading.Event()
    (thread := threading.Thread(target=run)).start()
    try:
        yield
    finally:
        ending.set()
        thread.join()


def _pause(watcher, workers, since):
    """The longest gap in any home's decisions, from `since` until these workers are deciding for all."""
    wait_for(lambda: share(workers, HOMES))
    for _ in range(2):  # the first may yet be the last owner's
        now = time.monotonic() + 0.25
        wait_for(lambda now=now: all(watcher.arrivals[home][-1:] > [now] for home in range(HOMES)))
    gaps = (pair for times in watcher.arrivals.values() for pair in pairwise(times[:]))
    return max(later - earlier for earlier, later in gaps if later > since)
