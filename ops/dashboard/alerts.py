"""The newest alerts, at a cost that does not grow with their rate: all before the tail is skipped."""

import asyncio
from collections import defaultdict
from contextlib import suppress

from aiokafka import TopicPartition
from aiokafka.errors import TopicAuthorizationFailedError
from pydantic import ValidationError

from schemas.decision import Decision
from stream.core.runs import LIVE
from stream.kafka.admin import Admin
from stream.kafka.cursor import Cursor, Record
from stream.kafka.reader import OutOfRange, Reader

SHOWN = 10
_TAIL = 3 * SHOWN  # offsets, of which each commit's marker takes one


class Alerts:
    def __init__(self, topic: str) -> None:
        self.problem: str | None = None
        self._topic = topic
        self._read_to: dict[TopicPartition, int] = {}
        self._by_run: dict[str, list[tuple[float, Decision]]] = defaultdict(list)

    def latest(self, run: str) -> list[Decision]:
        return [alert for _, alert in self._by_run.get(run, [])]

    async def follow(self, admin: Admin, reader: Reader) -> None:
        """The books are worth showing without the alerts, so a missing topic or right is only noted."""
        try:
            count = (await admin.partition_counts([self._topic])).get(self._topic, 0)
            with suppress(OutOfRange):  # retention took the tail while we read it
                await self._read_tails(reader, [TopicPartition(self._topic, n) for n in range(count)])
        except TopicAuthorizationFailedError:
            self.problem = f"Kafka denies this account the topic {self._topic}; allow it Read there."
        else:
            self.problem = None if count else f"There is no topic {self._topic}; give --alerts-topic."

    async def _read_tails(self, reader: Reader, partitions: list[TopicPartition]) -> None:
        ends = await _committed_ends(reader, partitions, self._read_to)
        starts = await asyncio.gather(*map(reader.earliest, ends))
        cursors = [
            Cursor(at, max(start, self._read_to.get(at, 0), ends[at] - _TAIL))
            for at, start in zip(ends, starts, strict=True)
        ]
        while cursors := [each for each in cursors if each.behind and each.position < ends[each.partition]]:
            await reader.fetch(cursors)
            for cursor in cursors:
                self._keep(records := cursor.peek(_TAIL))
                cursor.advance(len(records))
                self._read_to[cursor.partition] = cursor.position

    def _keep(self, records: list[Record]) -> None:
        for record in records:
            with suppress(ValidationError):  # others may write to the topic too
                if (alert := Decision.model_validate_json(record.value or b"")).decision == "alert":
                    # A payment that is dated in the future must not stay at the top until then.
                    when = min(alert.time.timestamp(), record.timestamp / 1000)
                    self._by_run[alert.run or LIVE].append((when, alert))
        for kept in self._by_run.values():
            kept.sort(key=lambda each: (each[0], each[1].time), reverse=True)
            del kept[SHOWN:]


async def _committed_ends(
    reader: Reader, partitions: list[TopicPartition], read_to: dict[TopicPartition, int]
) -> dict[TopicPartition, int]:
    """Of the partitions that have grown. Only a fetch tells where the committed records end."""
    ends = zip(partitions, await asyncio.gather(*map(reader.latest, partitions)), strict=True)
    probes = [Cursor(at, end) for at, end in ends if end != read_to.get(at, 0)]
    while unanswered := [probe for probe in probes if probe.end is None]:
        await reader.fetch(unanswered)
    return {probe.partition: probe.end or 0 for probe in probes}
