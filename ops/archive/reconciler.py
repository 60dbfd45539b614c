"""Matches stray labels against an archive, logs the corrections, and only then sends them."""

from contextlib import aclosing
from datetime import datetime

import polars as pl
from aiokafka import TopicPartition

from model_build.archive import rows, standing
from model_build.archive.erasure import without_erased
from model_build.archive.folder import LOG, Archive
from model_build.archive.matching import Matching, Plan, routes
from ops.archive import strays
from ops.archive.erasures import obey_erasures
from ops.archive.feed import DECIDED, Feed
from ops.orders import Orders
from schemas.refusal import Refusal
from stream.core.commands import LabelsComplete
from stream.core.figures import is_mature
from stream.core.ledger import Ledger
from stream.core.parcel import Role
from stream.core.runs import LIVE
from stream.kafka.compacted import read_compacted
from stream.kafka.reader import Reader
from stream.settings import Place

_SENT_AT_ONCE = 10_000


class Reconciler:
    """Its caller holds the archive's lock for `reconcile`."""

    def __init__(
        self, archive: Archive, place: Place, orders: Orders, reader: Reader, accept_gap: bool
    ) -> None:
        self._archive, self._place, self._orders, self._reader = archive, place, orders, reader
        self._accept_gap = accept_gap
        with archive.change() as change:  # after which the files reach these offsets, even following a kill
            self._stored = change.catalogue.offsets

    async def correct(self, from_file: pl.DataFrame | None) -> Plan:
        await obey_erasures(self._archive, self._feed(), self._reader)  # the archiver may be behind
        # A correction that a home takes after this is among the booked labels below, or else is sent again.
        taken = [await self._last_taken(partition) for partition in self._partitions(Role.LEDGER)]
        feed = self._feed()
        heard = await strays.from_worker(self._reader, feed, self._partitions(Role.JOURNAL))
        heard = heard if from_file is None else pl.concat([heard, from_file], how="diagonal")
        matching = Matching(self._archive, without_erased(heard, self._archive.catalogue), taken)
        plan = matching.plan(await self._unarchived_labels(matching.ids))
        with self._archive.change() as change:
            change.write(LOG, log := without_erased(plan.log, change.catalogue))
            numbers = (each.sequence for each in plan.corrections)
            change.catalogue.last_correction = max([change.catalogue.last_correction, *numbers])
            change.catalogue.advance(feed.offsets)
        logged = set(log["sequence"].drop_nulls())
        plan = plan._replace(
            log=log, corrections=[each for each in plan.corrections if each.sequence in logged]
        )
        for start in range(0, len(plan.corrections), _SENT_AT_ONCE):
            some = plan.corrections[start : start + _SENT_AT_ONCE]
            await self._orders.send(some, routes(rows.label_rows([each.label for each in some])))
        return plan

    async def check_caught_up(self, through: int) -> None:
        """Refuse if a label is unread, or the archive lacks a decision or label that would become mature."""
        if not await self._orders.wait_for_labels():
            raise Refusal(
                "Kafka holds labels or orders that no worker has read, and none is running; "
                "start `fraudgate worker` before --complete-through"
            )
        corrected = standing.read_log(self._archive).drop_nulls("sequence")
        costs = self._orders.workers.costs
        columns = {name: rows.DECISION[name] for name in (*rows.KEY, "time")}
        for roles in (DECIDED, (Role.BOOKED_LABELS,)):
            async with aclosing(self._feed().catch_up(self._reader, roles)) as chunks:
                async for records in chunks:
                    lacking = without_erased(rows.parse(records, columns), self._archive.catalogue)
                    times = lacking.join(corrected, on=rows.KEY, how="anti", nulls_equal=True)["time"].sort()
                    if len(times) and is_mature(times.cast(pl.Int64)[0], through, costs):
                        raise self._behind(times[0])

    async def declare_complete(self, through: int) -> None:
        for home in range(self._orders.workers.homes):
            await self._orders.send([LabelsComplete(through)], home)
        with self._archive.change() as change:
            change.catalogue.complete_through = through

    def _behind(self, time: datetime) -> Refusal:
        root = self._archive.root
        return Refusal(
            f"{root} is too far behind for --complete-through: it lacks decisions or labels of "
            f"{time:%Y-%m-%d}; run `fraudgate archive {root} --once` first, or let the archiver catch up"
        )

    async def _last_taken(self, partition: TopicPartition) -> int:
        ledger = Ledger()
        if marks := (await read_compacted(self._reader, partition)).get(f"{LIVE}/marks".encode()):
            ledger.absorb("marks", marks)
        return ledger.marks.last_correction

    async def _unarchived_labels(self, ids: pl.Series) -> pl.DataFrame:
        wanted = pl.col("transaction_id").is_in(ids.implode())
        found = [
            rows.parse(records, rows.BOOKED).filter(wanted).drop("recorded_at")
            async for records in self._feed().catch_up(self._reader, [Role.BOOKED_LABELS])
        ]
        return pl.concat([pl.DataFrame(schema=pl.Schema(rows.BOOKED)), *found])

    def _feed(self) -> Feed:
        return Feed(self._place, self._orders.admin, self._stored, accept_gap=self._accept_gap)

    def _partitions(self, role: Role) -> list[TopicPartition]:
        return [TopicPartition(self._place.topic(role), home) for home in range(self._orders.workers.homes)]
