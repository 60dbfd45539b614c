import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field, field_validator

from ops.cli.command import BaseCommand, Positional
from stream.settings import CardIds, Place

if TYPE_CHECKING:
    import polars as pl

    from ops.orders import Orders


class Command(BaseCommand, Place, CardIds):
    """Match late labels against the archive, and have the workers book them. A repeat changes nothing."""

    dir: Positional[Path] = Field(description="The archive")
    labels: Positional[Path | None] = Field(None, description="A file of chargebacks, or of other labels")
    columns: Path | None = Field(None, description="TOML file that maps our field names to yours")
    complete_through: date | None = Field(
        None, title="DATE", description="Declare that every label up to the end of this day (UTC) is in"
    )
    accept_gap: bool = Field(False, description="Go on although labels were deleted before they were read")

    @field_validator("complete_through")
    @classmethod
    def _not_in_the_future(cls, day: date | None) -> date | None:
        if day and not date(1970, 1, 1) <= day <= datetime.now(UTC).date():
            raise ValueError("labels cannot be complete through a day in the future, or before 1970")
        return day

    def execute(self) -> None:
        import asyncio

        asyncio.run(self._reconcile())

    async def _reconcile(self) -> None:
        from model_build.archive.folder import Archive
        from ops.archive.identity import catalogue_of, check_owner
        from ops.archive.printout import reconciliation
        from ops.archive.reconciler import Reconciler
        from ops.orders import QUEUED, Orders
        from stream.kafka.reader import Reader

        archive, through = Archive(self.dir), self._through()
        async with Orders.open(self) as orders, Reader.open(self) as reader:
            check_owner(archive, await catalogue_of(self, orders.admin))
            with archive.only("reconcile"):
                from_file = self._read(self.labels, orders) if self.labels else None
                reconciler = Reconciler(archive, self, orders, reader, self.accept_gap)
                if through:
                    await reconciler.check_caught_up(through)
                plan = await reconciler.correct(from_file)
                print(*reconciliation(plan, archive), sep="\n")
                if through:
                    await reconciler.declare_complete(through)
                    print(f"Declared the labels complete through {self.complete_through}.")
            if plan.corrections or through:
                print("The workers have booked it all." if await orders.wait() else QUEUED)

    def _through(self) -> int | None:
        if not self.complete_through:
            return None
        end = datetime.combine(self.complete_through + timedelta(1), datetime.min.time(), UTC)
        return int(min(end.timestamp(), time.time())) * 1_000_000

    def _read(self, path: Path, orders: "Orders") -> "pl.DataFrame":
        from model_build.files.chargebacks import read_chargebacks
        from ops.archive import strays
        from ops.terminal import notes
        from schemas.column_map import ColumnMap
        from stream.core.labels import confirms
        from stream.deployment import tokeniser_of

        tokeniser = tokeniser_of(self, orders.workers)
        heard = read_chargebacks(path, ColumnMap.load(self.columns), tokeniser, time.time_ns() // 1000)
        if count := int(((heard["fraud"] == 1) & ~confirms(heard)).sum()):
            notes.print(
                f"Frauds whose source is not chargeback, analyst or cardholder: {count:,}. "
                "They correct the books, but block no card and compensate nobody."
            )
        return strays.from_file(path, heard)
