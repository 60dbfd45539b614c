"""Live traffic and the latest replays, each with state of its own, and how that state is keyed in Kafka."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from stream.core.batch import Batch
from stream.core.ledger import Ledger
from stream.core.parcel import Role
from stream.core.run import Run

LIVE = ""
REPLAYS_KEPT = 3

Changes = dict[Role, dict[bytes, bytes | None]]


class Runs:
    """The runs of one home partition. A state record's key is a run's name, a slash, and its own key."""

    def __init__(self, new_run: Callable[[], Run], stored: Mapping[Role, Mapping[bytes, bytes]]) -> None:
        self._runs: dict[str, Run] = defaultdict(new_run)
        self._touched: set[str] = set()
        self._replay_keys: dict[str, set[tuple[Role, bytes]]] = defaultdict(set)
        for role, records in stored.items():
            for name, own in _by_run(records.items()).items():
                self._runs[name].restore(role, own)
                if name != LIVE:
                    self._replay_keys[name].update((role, f"{name}/{key}".encode()) for key in own)

    def split(self, messages: Batch) -> Iterator[tuple[Run, Batch]]:
        for name, part in messages.split_by("run"):
            run = self._touch(name or LIVE)
            if run.ledger.started is None:
                run.ledger.started = int(part["@timestamp"][0])
            yield run, part

    def overdue(self, now: int | None) -> list[Run]:
        """The runs with labels to give up."""
        return [self._touch(name) for name, run in self._runs.items() if run.waiting.overdue(now)]

    def _touch(self, name: str) -> Run:
        self._touched.add(name)
        return self._runs[name]

    def changes(self) -> Changes:
        """State records for all that changed since the last call. All but the latest replays are deleted."""
        changes: Changes = defaultdict(dict)
        if len(self._runs) > REPLAYS_KEPT:
            kept = latest({name: run.ledger for name, run in self._runs.items()})
            for name in self._runs.keys() - kept:
                del self._runs[name]
                for role, key in self._replay_keys.pop(name, ()):
                    changes[role][key] = None
        for name in self._touched & self._runs.keys():
            for role, own_key, value in self._runs[name].changes():
                key = f"{name}/{own_key}".encode()
                changes[role][key] = value
                if name != LIVE:
                    keys = self._replay_keys[name]
                    (keys.discard if value is None else keys.add)((role, key))
        self._touched.clear()
        return changes


def latest(ledgers: Mapping[str, Ledger]) -> list[str]:
    """The runs that are kept: live traffic if there is any, then replays from the newest."""
    replays = sorted(ledgers.keys() - {LIVE}, key=lambda name: (ledgers[name].started, name), reverse=True)
    return [LIVE] * (LIVE in ledgers) + replays[:REPLAYS_KEPT]


def books(records: Iterable[tuple[bytes, bytes]]) -> dict[str, Ledger]:
    """Each run's ledger, in the order of `latest`, from the ledger records of any number of partitions."""
    ledgers: dict[str, Ledger] = defaultdict(Ledger)
    for name, key, value in _parse(records):
        ledgers[name].absorb(key, value)
    return {name: ledgers[name] for name in latest(ledgers)}


def totals(records: Iterable[tuple[bytes, bytes]]) -> dict[str, Ledger]:
    """As `books`, but with no windows."""
    return books(record for record in records if record[0].endswith(b"/total"))


def _by_run(records: Iterable[tuple[bytes, bytes]]) -> dict[str, dict[str, bytes]]:
    runs: dict[str, dict[str, bytes]] = defaultdict(dict)
    for name, key, value in _parse(records):
        runs[name][key] = value
    return runs


def _parse(records: Iterable[tuple[bytes, bytes]]) -> Iterator[tuple[str, str, bytes]]:
    """A key with no slash belongs to no run."""
    for full_key, value in records:
        name, slash, key = full_key.decode().partition("/")
        if slash:
            yield name, key, value
