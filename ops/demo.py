"""The whole job, as the commands that a user would type."""

import asyncio
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ops.broker import local_broker
from ops.process import FRAUDGATE, child, unwind_when_terminated
from ops.terminal import notes
from schemas.refusal import Refusal

_PAPER_LIKE = (
    "generate train.csv --rows 100000 --seed 1",
    "generate test.csv --rows 36000 --seed 2",
    "train train.csv --kind tree --out model.onnx",
)
_RAW = (
    "generate train.csv --raw --rows 50000 --seed 1",
    "generate test.csv --raw --rows 36000 --seed 2",
    "train train.csv --kind boosting --out model.onnx",
)


class Demo:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        # The user's own settings must not point the demo at a real deployment.
        self._environment = {
            name: value for name, value in os.environ.items() if not name.upper().startswith("FRAUDGATE_")
        }
        self._environment["TMPDIR"] = str(folder)  # a step that is killed can't clear up

    def run(self, *, raw: bool, keep: bool) -> None:
        _announce("broker")
        with local_broker(self._folder / "kafka") as (address, self._running["broker"]):
            self._environment["FRAUDGATE_BROKER"] = address
            notes.print(f"Kafka is ready at {address}")
            for step in _RAW if raw else _PAPER_LIKE:
                self._step(step)
            with self._background("worker --model model.onnx"):
                self._step("replay test.csv --wait 60")
                if keep:
                    self._keep(address)

    def _step(self, arguments: str) -> None:
        """In a process group of its own, so that its pool of processes ends with it."""
        _announce(arguments)
        command = [*FRAUDGATE, *shlex.split(arguments)]
        with subprocess.Popen(command, cwd=self._folder, env=self._environment, process_group=0) as process:
            try:
                if process.wait():
                    raise Refusal(f"the demo stopped at `fraudgate {arguments}`")
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()

    @contextmanager
    def _background(self, arguments: str) -> Iterator[Path]:
        """Gives the command's log, which is shown if the demo fails."""
        _announce(f"{arguments} &")
        name, *options = [
            str(self._folder / word) if word.endswith(".onnx") else word for word in arguments.split()
        ]
        log = self._folder / f"{name}.log"
        with child([*FRAUDGATE, name, *options], log, self._environment) as self._running[name]:
            try:
                yield log
            except Refusal:
                notes.print(log.read_text(errors="replace"))
                raise

    def _keep(self, broker: str) -> None:
        from ops.demo_traffic import publish
        from stream.settings import Place

        with self._background("dashboard --port 0") as log, suppress(KeyboardInterrupt):
            while not (announcement := log.read_text()).endswith("\n"):
                self._check()
                time.sleep(0.05)
            print(announcement, end="", flush=True)
            notes.print(f"Other commands reach this demo with --broker {broker}. Ctrl-C stops everything.")
            asyncio.run(publish(Place(broker=broker), self._folder / "test.csv", self._check))

    def _check(self) -> None:
        for name, process in self._running.items():
            if process.poll() is not None:
                raise Refusal(f"the demo's {name} stopped by itself, with status {process.returncode}")


def run_demo(*, raw: bool, keep: bool) -> None:
    unwind_when_terminated()
    with TemporaryDirectory(prefix="fraudgate-demo-") as folder:
        Demo(Path(folder)).run(raw=raw, keep=keep)


def _announce(arguments: str) -> None:
    notes.print(f"\n$ fraudgate {arguments}", style="bold cyan")
