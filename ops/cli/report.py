from typing import TYPE_CHECKING

from pydantic import Field

from ops.cli.command import AsJson, BaseCommand
from schemas.refusal import Refusal
from stream.settings import Place

if TYPE_CHECKING:
    from ops.books import Books


class Command(BaseCommand, Place):
    """Print the books of all partitions: of live traffic if there is any, else of the latest replay."""

    run: str | None = Field(None, description="A replay to report on")
    json_: AsJson = Field(False, description="Print JSON, with every window")
    drift: bool = Field(False, description="Print only how far scores and features have moved from training")
    against: str | None = Field(
        None, title="PREFIX", description="Compare in money with another deployment on the same input"
    )

    def execute(self) -> None:
        import asyncio

        if self.against and self.drift:
            raise Refusal("give --against or --drift, not both")
        asyncio.run(self._compare(self.against) if self.against else self._report())

    async def _report(self) -> None:
        from ops.books import Books
        from stream.kafka.admin import Admin

        async with Admin.open(self) as admin, Books.open(self, admin) as books:
            pass
        (self._print_drift if self.drift else self._print_books)(books)

    def _print_books(self, books: "Books") -> None:
        from ops.books import title
        from ops.printout import print_days, print_drift, print_report
        from stream.core import drift, figures
        from stream.core.runs import LIVE

        (run, ledger), costs = books.ledger(self.run), books.deployment[-1].costs
        print_report(report := figures.report(ledger, costs), title(run), as_json=self.json_)
        if not self.json_:
            if run == LIVE:
                print_days(report, costs)
            print_drift(drift.compare(ledger, books.deployment)[:1], whole=False)

    def _print_drift(self, books: "Books") -> None:
        from ops.printout import print_drift
        from ops.terminal import notes
        from stream.core import drift

        drifts = drift.compare(books.ledger(self.run)[1], books.deployment)
        if not drifts:
            notes.print("No drift to show: it needs traffic, and a model with a summary of its training")
        if self.json_:
            print(f"[{','.join(each.model_dump_json() for each in drifts)}]")
        else:
            print_drift(drifts, whole=True)

    async def _compare(self, prefix: str) -> None:
        from ops.books import title
        from ops.comparison import compare
        from ops.comparison_printout import print_comparison
        from ops.sides import read_sides

        run, ours, theirs = await read_sides(self, prefix, self.run)
        comparison = compare(ours, theirs)
        if self.json_:
            print(comparison.model_dump_json())
        else:
            print_comparison(comparison, title(run))
