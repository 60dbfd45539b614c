"""Lets an engine work off a backlog, and measures that."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from aiokafka import AIOKafkaConsumer, TopicPartition

from ops.bench.engines import Engine, fraudgate
from ops.bench.rig import OUTPUTS, STALL_SECONDS, Rig, Running, processor_seconds
from stream.settings import WorkerSettings


class Sample(NamedTuple):
    seconds: float
    written: int
    memory: int
    broker: float  # processor time, like the next
    workers: list[float]


@dataclass
class Drain:
    settings: WorkerSettings
    workers: list[Running]
    samples: list[Sample]

    def _each(self, figures: Sequence[float]) -> float:
        """The change for each record from 30% to 90% of the way, which leaves out start and warm-up."""
        written = [sample.written for sample in self.samples]
        marks = np.array([0.3, 0.9]) * written[-1]
        return float(np.diff(np.interp(marks, written, figures))[0] / np.diff(marks)[0])

    @property
    def rate(self) -> float:
        return 1 / self._each([sample.seconds for sample in self.samples])

    @property
    def worker_micros(self) -> list[float]:
        """Each worker's processor time, divided by the records of all."""
        columns = zip(*(sample.workers for sample in self.samples), strict=True)
        return [self._each(column) * 1e6 for column in columns]

    @property
    def broker_micros(self) -> float:
        return self._each([sample.broker for sample in self.samples]) * 1e6

    def megabytes(self, after: int | None = None) -> float:
        """Peak resident memory, up to when so many records were written."""
        written = [sample.written for sample in self.samples]
        end = None if after is None else int(np.searchsorted(written, after)) + 1
        return max(sample.memory for sample in self.samples[:end]) / 1e6

    def line(self, name: str) -> str:
        micros = " + ".join(f"{each:5.1f}" for each in self.worker_micros)
        processor = f"{micros} us of processor each (broker {self.broker_micros:.1f})"
        return f"{name:<24}{self.rate:9,.0f} a second, {processor}, {self.megabytes():5,.0f} MB"


async def drained(
    rig: Rig, source: WorkerSettings, model: Path, rows: int, engine: Engine = fraudgate, workers: int = 1
) -> Drain:
    settings = await rig.deploy(source)
    with ExitStack() as stack:
        running = [stack.enter_context(rig.launch(engine, settings, model)) for _ in range(workers)]
        drain = Drain(settings, running, [])
        async with AIOKafkaConsumer(bootstrap_servers=rig.broker) as consumer:
            await _watch(rig, drain, consumer, rows)
    return drain


async def warm_up(rig: Rig) -> None:
    """The broker is Java too, and whatever ran first would pay for its warm-up."""
    rows = rig.plan.rows // 2
    drain = await drained(rig, await rig.backlog(rows), rig.model("tree"), rows)
    await rig.clear(drain.settings)


async def _watch(rig: Rig, drain: Drain, consumer: AIOKafkaConsumer, rows: int) -> None:
    """Until the output is long enough and has stopped growing: commit markers take offsets too."""
    numbers = range(drain.settings.partitions)
    partitions = [TopicPartition(drain.settings.topic(role), n) for role in OUTPUTS for n in numbers]
    while True:
        for worker in drain.workers:
            worker.check_alive()
        written = sum((await consumer.end_offsets(partitions)).values())
        if not drain.samples or written != drain.samples[-1].written:
            drain.samples.append(_sample(rig, drain, written))
        elif (still := time.monotonic() - drain.samples[-1].seconds) > STALL_SECONDS:
            raise drain.workers[0].failure(f"stalled at {written:,} of {rows:,}")
        elif written >= rows and still > 2:
            return
        await asyncio.sleep(0.1)


def _sample(rig: Rig, drain: Drain, written: int) -> Sample:
    processes = [worker.process for worker in drain.workers]
    memory = sum(process.memory_info().rss for process in processes)
    broker, *workers = map(processor_seconds, (rig.broker_process, *processes))
    return Sample(time.monotonic(), written, memory, broker, workers)
