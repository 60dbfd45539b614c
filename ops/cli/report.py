from pydantic import Field

from ops.cli.command import BaseCommand
from stream.settings import Place


class Command(BaseCommand, Place):
    """Print the books of all partitions: of live traffic if there is any, else of the latest replay."""

    run: str | None = Field(None, description="A replay to report on")
    json_: bool = Field(False, description="Print JSON, with every window")

    def execute(self) -> None:
        import asyncio

        asyncio.run(self._report())

    async def _report(self) -> None:
        from ops.books import Books, title
        from ops.printout import print_report
        from stream.kafka.admin import Admin

        async with Admin.open(self) as admin, Books.open(self, admin) as books:
            run, report = books.report(self.run)
        print_report(report, title(run), as_json=self.json_)
