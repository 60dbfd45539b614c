from pathlib import Path

from pydantic import Field

from ops.cli.command import BaseCommand


class Command(BaseCommand):
    """Run a one-node Apache Kafka on loopback until Ctrl-C. The first run downloads it (45 MB)."""

    port: int = Field(9092, ge=1, le=65535, description="Port to listen on")
    data_dir: Path | None = Field(None, title="DIR", description="Keep topics here; else they go at the end")

    def execute(self) -> None:
        from contextlib import suppress
        from tempfile import TemporaryDirectory

        from ops.broker import local_broker
        from ops.process import unwind_when_terminated
        from schemas.refusal import Refusal

        unwind_when_terminated()
        with (
            suppress(KeyboardInterrupt),
            TemporaryDirectory(prefix="fraudgate-") as scratch,
            local_broker(self.data_dir or Path(scratch), self.port) as (address, process),
        ):
            print(f"Kafka is ready at {address}", flush=True)
            raise Refusal(f"Kafka stopped by itself, with status {process.wait()}")
