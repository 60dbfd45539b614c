"""Fills a topic, lets one engine drain it, measures that, and checks what came out."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from ops.bench import engines
from ops.process import child
from stream import topics
from stream.core.parcel import Parcel, Role
from stream.kafka.admin import Admin
from stream.kafka.cursor import Cursor
from stream.kafka.reader import Reader
from stream.kafka.writer import Writer
from stream.settings import WorkerSettings

Engine = Callable[[WorkerSettings, Path, Path], list[str]]

_OUTPUTS = (Role.ALERTS, Role.PERMITS, Role.DEAD_LETTERS)
_STALL_SECONDS = 60


@dataclass
class Drain:
    """Samples taken while an engine worked off a backlog."""

    settings: WorkerSettings
    seconds: list[float]
    written: list[int]
    memory: list[int]
    processor: list[float]

    def _between(self, samples: Sequence[float]) -> float:
        """The change for each record from 30% to 90% of the way, which leaves out start and warm-up."""
        marks = np.array([0.3, 0.9]) * self.written[-1]
        return float(np.diff(np.interp(marks, self.written, samples))[0] / np.diff(marks)[0])

    @property
    def rate(self) -> float:
        return 1 / self._between(self.seconds)

    @property
    def processor_micros(self) -> float:
        return self._between(self.processor) * 1e6

    def megabytes(self, after: int | None = None) -> float:
        """Peak resident memory, up to when so many records were written."""
        end = len(self.written) if after is None else int(np.searchsorted(self.written, after)) + 1
        return max(self.memory[:end]) / 1e6


class Rig:
    def __init__(self, broker: str, folder: Path) -> None:
        self.broker, self.folder = broker, folder
        self._names = (f"bench{number}" for number in count())

    async def fill(self, parcels: Iterable[Parcel], partitions: int = 4) -> WorkerSettings:
        """Settings whose transactions topic holds these messages."""
        source = WorkerSettings(broker=self.broker, prefix=next(self._names), partitions=partitions)
        inputs = {f"{role}_topic": source.topic(role) for role in topics.INPUTS}
        source = source.model_copy(update=inputs)
        async with Admin.open(source) as admin:
            await admin.create(dict.fromkeys(inputs.values(), (partitions, {})))
        async with Writer.open(source, topics.names(source)) as writer:
            for parcel in parcels:
                await writer.send([parcel])
        return source

    async def drain(self, engine: Engine, source: WorkerSettings, model: Path, rows: int) -> Drain:
        settings = source.model_copy(update={"prefix": next(self._names)})
        async with Admin.open(settings) as admin:
            await admin.create({settings.topic(role): (settings.partitions, {}) for role in _OUTPUTS})
        drain = Drain(settings, [], [], [], [])
        log = self.folder / f"{settings.prefix}.log"
        async with Reader.open(settings) as reader:
            with child(engine(settings, model, self.folder), log) as process:
                await _sample(drain, reader, psutil.Process(process.pid), rows, log)
        return drain

    def restart(self, drain: Drain, model: Path) -> tuple[float, float]:
        """The seconds from a new worker's launch until it has restored every home, and its megabytes then."""
        log, started = self.folder / "restart.log", time.monotonic()
        with child(engines.fraudgate(drain.settings, model, self.folder), log) as process:
            while log.read_text().count("home restored") < drain.settings.partitions:
                if process.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.05)
            return time.monotonic() - started, psutil.Process(process.pid).memory_info().rss / 1e6

    async def clear(self, drain: Drain) -> None:
        """Delete what an engine wrote, so that the broker is not still compacting it while the next runs."""
        admin = AIOKafkaAdminClient(bootstrap_servers=self.broker)
        await admin.start()
        own = (f"{drain.settings.prefix}.", f"{drain.settings.prefix}-")
        await admin.delete_topics([name for name in await admin.list_topics() if name.startswith(own)])
        await admin.close()


async def _sample(drain: Drain, reader: Reader, process: psutil.Process, rows: int, log: Path) -> None:
    """Until the output is long enough and has stopped growing: commit markers take offsets too."""
    partitions = _partitions(drain.settings, _OUTPUTS)
    moved = time.monotonic()
    while True:
        written = sum([await reader.latest(partition) for partition in partitions])
        if [written] != drain.written[-1:]:
            moved = time.monotonic()
            drain.seconds.append(moved)
            drain.written.append(written)
            drain.memory.append(process.memory_info().rss)
            drain.processor.append(sum(process.cpu_times()[:2]))
        elif written >= rows and time.monotonic() - moved > 2:
            return
        elif time.monotonic() - moved > _STALL_SECONDS:
            output = await asyncio.to_thread(log.read_text)
            raise RuntimeError(f"stalled at {written:,} of {rows:,}:\n{output[-3000:]}")
        await asyncio.sleep(0.2)


async def output(settings: WorkerSettings, roles: Sequence[Role], schema: pl.Schema) -> pl.DataFrame:
    """These fields of every committed message."""
    frames = [pl.DataFrame(schema=schema)]
    async with Reader.open(settings) as reader:
        for partition in _partitions(settings, roles):
            cursor = Cursor(partition, 0)
            while cursor.behind:
                await reader.fetch([cursor])
                while records := cursor.peek(100_000):
                    frames.append(pl.read_ndjson(b"\n".join(each.value for each in records), schema=schema))
                    cursor.advance(len(records))
    return pl.concat(frames)


def _partitions(settings: WorkerSettings, roles: Sequence[Role]) -> list[TopicPartition]:
    return [TopicPartition(settings.topic(role), n) for role in roles for n in range(settings.partitions)]
