import argparse
import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from ops.bench import archive, scenarios
from ops.bench.rig import Rig
from ops.broker import local_broker
from ops.process import unwind_when_terminated

SCENARIOS = scenarios.SCENARIOS | archive.SCENARIOS


async def _run(name: str, rows: int, rig: Rig) -> None:
    print(f"{name}: {SCENARIOS[name].__doc__}", flush=True)
    async for line in SCENARIOS[name](rig, rows):
        print(f"  {line}", flush=True)


def main() -> None:
    listing = "; ".join(f"{name}: {scenario.__doc__}" for name, scenario in SCENARIOS.items())
    parser = argparse.ArgumentParser("python -m ops.bench", description="Run these on a quiet machine.")
    parser.add_argument("scenario", nargs="?", default="tree", choices=SCENARIOS, help=listing)
    parser.add_argument("--rows", type=int, default=3_000_000, help="the size of the backlog")
    arguments = parser.parse_args()
    unwind_when_terminated()
    with TemporaryDirectory(prefix="fraudgate-bench-") as folder, local_broker(Path(folder)) as (broker, _):
        asyncio.run(_run(arguments.scenario, arguments.rows, Rig(broker, Path(folder))))


main()
