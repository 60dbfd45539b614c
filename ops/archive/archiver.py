"""Copies live decisions and booked labels from Kafka to an archive, and obeys erasures."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path

import polars as pl

from model_build.archive import rows
from model_build.archive.erasure import erase, without_erased
from model_build.archive.folder import DECISIONS, LABELS, Archive
from ops.archive.feed import DECIDED, Feed
from ops.archive.identity import catalogue_of, check_owner
from ops.terminal import notes
from stream import deployment
from stream.core.parcel import Role
from stream.kafka.admin import Admin
from stream.kafka.reader import Reader
from stream.settings import Place

_MOST_BYTES = 64 << 20  # of rows that await a commit
_PAUSE_SECONDS = 2
_ONE_COMMIT = 20_000  # microseconds within which a worker stamps the records that it commits together


class Archiver:
    def __init__(self, archive: Archive, place: Place, admin: Admin, reader: Reader, feed: Feed) -> None:
        self._archive, self._place, self._admin, self._reader, self._feed = (
            archive,
            place,
            admin,
            reader,
            feed,
        )
        self._known = archive.catalogue.model_copy()
        self._unwritten: dict[tuple[str, str], list[pl.DataFrame]] = defaultdict(list)
        self._bytes = 0.0
        self.written: Counter[str] = Counter()
        self.stopping = asyncio.Event()

    @classmethod
    @asynccontextmanager
    async def open(cls, root: Path, place: Place, *, accept_gap: bool) -> AsyncIterator["Archiver"]:
        async with Admin.open(place) as admin, Reader.open(place) as reader:
            ours = await catalogue_of(place, admin)
            check_owner(archive := Archive.found(root, ours), ours)
            with archive.only("archive"):
                with archive.change() as change:
                    change.catalogue.deployment = ours.deployment
                feed = Feed(place, admin, change.catalogue.offsets, accept_gap=accept_gap)
                yield cls(archive, place, admin, reader, feed)

    async def follow(self) -> None:
        while not self.stopping.is_set():
            await self.catch_up()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stopping.wait(), _PAUSE_SECONDS)

    async def catch_up(self) -> None:
        await self._obey_erasures()
        for roles, take in ((DECIDED, self._take_decisions), ((Role.BOOKED_LABELS,), self._take_labels)):
            async with aclosing(self._feed.catch_up(self._reader, roles)) as chunks:
                async for records in chunks:
                    await take(records)
                    if self._bytes >= _MOST_BYTES:
                        await self._commit()
                    if self.stopping.is_set():
                        break
        await self._commit()

    async def _obey_erasures(self) -> None:
        """An erasure is committed before its offset is, and doing one again changes nothing."""
        cards: dict[str, int] = {}
        async for records in self._feed.catch_up(self._reader, [Role.ACTIONS]):
            orders = records.filter(pl.col("value").str.starts_with('{"action":"forget"'))
            orders = rows.parse(orders, {"card_id": pl.String})
            cards.update(orders.select("card_id", pl.col("recorded_at").cast(pl.Int64) + _ONE_COMMIT).rows())
        if cards:
            erase(self._archive, cards)

    async def _take_decisions(self, records: pl.DataFrame) -> None:
        for model, decided in rows.by_model(records).items():
            if model not in self._known.models:
                self._known.deployment = await deployment.read(self._place, self._admin)
            if model and (features := self._known.models.get(model)):
                self._keep(DECISIONS, model, rows.parse_decisions(decided, features))
            else:
                notes.print(f"Skipped {len(decided):,} records that are no decisions of this deployment.")

    async def _take_labels(self, records: pl.DataFrame) -> None:
        self._keep(LABELS, "booked", rows.parse(records, rows.BOOKED))

    def _keep(self, kind: str, name: str, parsed: pl.DataFrame) -> None:
        self._unwritten[kind, name].append(parsed)
        self._bytes += parsed.estimated_size()

    async def _commit(self) -> None:
        if self._feed.offsets.items() <= self._archive.catalogue.offsets.items():
            return
        # Read after the decisions were, so that it has the costs of them all.
        self._known.deployment = await deployment.read(self._place, self._admin)
        with self._archive.change() as change:
            change.catalogue.deployment = self._known.deployment
            change.catalogue.advance(self._feed.offsets)
            for (kind, name), frames in self._unwritten.items():
                change.append(kind, name, kept := without_erased(pl.concat(frames), change.catalogue))
                self.written[kind] += len(kept)
        self._unwritten.clear()
        self._bytes = 0
