"""Child processes that never outlive the block that started them."""

import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

FRAUDGATE = (sys.executable, "-P", "-m", "ops")  # -P: a folder named `ops` where we run is not ours
_STOP_SECONDS = 20


@contextmanager
def child(
    command: Sequence[str], log: Path, environment: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command with its output in `log`. Ctrl-C does not reach it: we stop children in order."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment, process_group=0
        )
    try:
        yield process
    finally:
        try:
            process.terminate()
            process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            pass
        finally:  # also on a second Ctrl-C
            process.kill()
            process.wait()


def unwind_when_terminated() -> None:
    """Make `kill` and a closed terminal act as Ctrl-C does, so that children are stopped."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def run_fraudgate(*arguments: str) -> None:
    """Run one of our own commands, quietly unless it fails."""
    done = subprocess.run([*FRAUDGATE, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
