from pathlib import Path

from pydantic import Field

from ops.cli.command import Positional, ReadsInput
from stream.settings import Founding


class Command(ReadsInput, Founding):
    """Load card histories from an export of payments. It decides nothing, and may run before any worker."""

    data: Positional[Path] = Field(description="Payments, with a card, a time and an amount")
    skip_bad_rows: bool = Field(False, description="Leave out rows that can't be read")

    def execute(self) -> None:
        import asyncio

        asyncio.run(self._seed())

    async def _seed(self) -> None:
        from model_build.dataset import Dataset
        from ops import seeding, terminal
        from ops.orders import QUEUED, Orders
        from schemas.column_map import ColumnMap
        from schemas.costs import Costs
        from stream import deployment
        from stream.kafka.admin import Admin

        async with Admin.open(self) as admin:
            known = await deployment.read(self, admin)
            costs = known[-1].costs if known and not self.costs else Costs.load(self.costs)
            dataset = Dataset.read(self.data, ColumnMap.load(self.columns), costs)
            seeds, left_out = seeding.histories(dataset, deployment.tokeniser(self), self.skip_bad_rows)
            await deployment.establish(self, admin, costs)
        for note in left_out.notes:
            terminal.notes.print(note)
        async with Orders.open(self) as orders:
            with terminal.progress("Seeding") as progress:
                await seeding.send(seeds, orders, progress)
            done = await orders.wait()
        skipped = left_out.counts["bad"]
        print(f"Sent the histories of {len(seeds):,} cards, from {len(dataset) - skipped:,} payments.")
        print("The workers have loaded them." if done else QUEUED)
