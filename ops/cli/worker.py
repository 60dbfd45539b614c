from pathlib import Path

from pydantic import Field

from ops.cli.command import ReadsInput
from stream.settings import WorkerSettings


class Command(ReadsInput, WorkerSettings):
    """Decide transactions from Kafka, exactly once, until stopped. Run any number of workers."""

    model: Path = Field(title="MODEL.onnx", description="From `fraudgate train` or `fraudgate import`")

    def execute(self) -> None:
        from schemas.column_map import ColumnMap
        from schemas.costs import Costs
        from stream import logs, start
        from stream.core.decider import Decider
        from stream.core.model import Model

        decider = Decider(Model.load(self.model), Costs.load(self.costs))
        logs.configure()
        start.run(self, decider, ColumnMap.load(self.columns))
