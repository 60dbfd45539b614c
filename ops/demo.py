"""The whole job, as the commands that a user would type."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ops.broker import local_broker
from ops.process import FRAUDGATE, child, unwind_when_terminated
from ops.terminal import notes
from schemas.refusal import Refusal


class Demo:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # The user's own settings must not point the demo at a real deployment.
        self._environment = {
            name: value for name, value in os.environ.items() if not name.upper().startswith("FRAUDGATE_")
        }

    def run(self) -> None:
        _announce("broker")
        with local_broker(self._folder / "kafka") as (address, _):
            self._environment["FRAUDGATE_BROKER"] = address
            notes.print(f"Kafka is ready at {address}")
            self._step("generate train.csv --rows 100000 --seed 1")
            self._step("generate test.csv --rows 36000 --seed 2")
            self._step("train train.csv --kind tree --out model.onnx")
            with self._worker():
                self._step("replay test.csv --wait 60")

    def _step(self, arguments: str) -> None:
        _announce(arguments)
        command = [*FRAUDGATE, *shlex.split(arguments)]
        if subprocess.run(command, cwd=self._folder, env=self._environment, check=False).returncode:
            raise Refusal(f"the demo stopped at `fraudgate {arguments}`")

    @contextmanager
    def _worker(self) -> Iterator[None]:
        _announce("worker --model model.onnx &")
        log = self._folder / "worker.log"
        with child(
            [*FRAUDGATE, "worker", "--model", str(self._folder / "model.onnx")], log, self._environment
        ):
            try:
                yield
            except Refusal:
                notes.print(log.read_text(errors="replace"))
                raise


def run_demo() -> None:
    unwind_when_terminated()
    with TemporaryDirectory(prefix="fraudgate-demo-") as folder:
        Demo(Path(folder)).run()


def _announce(arguments: str) -> None:
    notes.print(f"\n$ fraudgate {arguments}", style="bold cyan")
