from pathlib import Path

from pydantic import Field

from ops.cli.command import AsJson, Positional, ReadsInput
from stream.settings import CardIds, Place


class Command(ReadsInput, Place, CardIds):
    """Publish a test set as a new run, wait for the workers to decide it, and print the run's report."""

    data: Positional[Path] = Field(description="File of transactions")
    labels: Path | None = Field(None, title="FILE", description="File of labels, if DATA has none")
    rate: float | None = Field(None, gt=0, title="N", description="Transactions a second; else at full speed")
    label_delay: float | None = Field(
        None,
        ge=0,
        title="SECONDS",
        description="Send each label to the labels topic, this long after its row",
    )
    allow_live: bool = Field(False, description="Replay although the deployment has live traffic")
    wait: float = Field(12, ge=0, title="SECONDS", description="How long to wait for a worker")
    json_: AsJson = Field(False, description="Print the report as JSON")

    def execute(self) -> None:
        import asyncio

        asyncio.run(self._replay())

    async def _replay(self) -> None:
        from secrets import token_hex

        from model_build.dataset import Dataset
        from ops import books, printout, replay, terminal
        from ops.publishing import Publisher
        from schemas.column_map import ColumnMap
        from schemas.costs import Costs
        from schemas.refusal import Refusal
        from stream.deployment import locate, tokeniser
        from stream.kafka.admin import Admin

        costs, columns = Costs.load(self.costs), ColumnMap.load(self.columns)
        publisher = Publisher(replay.new_run(), tokeniser(self, token_hex()), self.rate, self.label_delay)
        async with Admin.open(self) as admin:
            session = replay.Replay(await locate(self, admin), admin, self.wait)
            await session.wait_for_worker()
            async with books.Books.open(self, admin) as kept:
                workers = kept.deployment[-1]
                if self.costs and costs != workers.costs:
                    raise Refusal(
                        f"the workers decide by other costs than {self.costs}; restart them with it"
                    )
                if not self.allow_live:
                    replay.refuse_live(kept)
                dataset = Dataset.read(self.data, columns, workers.costs, self.labels)
                dataset.require(workers.features)
                for note in dataset.notes:
                    terminal.notes.print(note)
                with terminal.progress("Replaying") as progress:
                    await session.run(dataset, publisher, kept, progress)
                run, report = kept.report(publisher.run)
        printout.print_report(report, books.title(run), as_json=self.json_)
