from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from ops.cli.command import BaseCommand
from stream.settings import CardIds, Place

if TYPE_CHECKING:
    from ops.redrive import Outcome

_MOST_CAUSES = 20


class Command(BaseCommand, Place, CardIds):
    """Submit the records behind live dead letters again, each once. Those still bad stay for a later run."""

    columns: Path | None = Field(None, description="A column map to read with, in place of the workers' own")

    def execute(self) -> None:
        import asyncio

        from stream import logs

        logs.configure()
        asyncio.run(self._redrive())

    async def _redrive(self) -> None:
        from ops import terminal
        from ops.books import Books
        from ops.orders import QUEUED, Orders
        from ops.redrive import intakes_for, redrive
        from schemas.column_map import ColumnMap
        from stream.deployment import tokeniser

        columns = ColumnMap.load(self.columns) if self.columns else None
        async with Orders.open(self) as orders, Books.open(self, orders.admin) as books:
            workers = orders.workers
            intakes = intakes_for(workers, tokeniser(self), columns or workers.columns)
            with terminal.progress("Redriving") as progress:
                outcome = await redrive(self, orders.admin, books, intakes, progress)
            _print(outcome)
            if outcome.sent:
                print("The workers have taken what was sent." if await orders.wait() else QUEUED)


def _print(outcome: "Outcome") -> None:
    from stream.core.parcel import Role

    print(
        f"Sent again: {outcome.sent[Role.TRANSACTIONS]:,} transactions, {outcome.sent[Role.LABELS]:,} labels"
    )
    if outcome.bad:
        print(f"Still bad, and kept for a later run: {outcome.bad.total():,}")
    for (role, field, reason), count in outcome.bad.most_common(_MOST_CAUSES):
        print(f"  {count:,} {role}: " + (f"{field}: {reason}" if field else reason))
    if outcome.records_gone:
        print(f"Lost, since the input topic no longer has the record: {outcome.records_gone:,}")
    if outcome.letters_gone:
        print(f"Lost, since the dead letter itself has been deleted: {outcome.letters_gone:,}")
