import argparse
import asyncio
import sys
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from ops.bench.archive import archive, reconcile
from ops.bench.drain import warm_up
from ops.bench.engines import ENGINES
from ops.bench.inputs import awkward, history
from ops.bench.latency import latency
from ops.bench.memory import cards, labels, memory
from ops.bench.rates import forest, tree
from ops.bench.rig import Plan, Rig
from ops.bench.scale import scale
from ops.process import unwind_when_terminated

# Each yields lines of results. Its docstring is its help.
_SCENARIOS: dict[str, Callable[[Rig], AsyncIterator[str]]] = {
    each.__name__: each
    for each in (tree, forest, latency, scale, awkward, history, memory, cards, labels, archive, reconcile)
}
_ENGINES = {each.__name__: each for each in ENGINES}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m ops.bench",
        description="Run these on a quiet machine. Those of one run share their models and backlogs.",
        epilog="\n".join(f"{name:<11}{scenario.__doc__}" for name, scenario in _SCENARIOS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("scenarios", nargs="+", choices=_SCENARIOS, metavar="SCENARIO", help="one or more of those below")
    add("--rows", type=int, default=3_000_000, help="the size of a backlog (%(default)s)")
    add("--rounds", type=int, default=3, help="for tree, forest and scale (%(default)s)")
    add("--seconds", type=float, default=10, help="how long latency and idling are measured (%(default)s)")
    add("--engines", nargs="+", choices=_ENGINES, default=_ENGINES, metavar="NAME", help="only: %(choices)s")
    return parser


async def _run(name: str, rig: Rig) -> None:
    print(f"{name}: {_SCENARIOS[name].__doc__}", flush=True)
    async for line in _SCENARIOS[name](rig):
        print(f"  {line}", flush=True)


def main() -> None:
    given = _parser().parse_args(sys.argv[1:] or ["tree"])
    plan = Plan(given.rows, given.rounds, given.seconds, [_ENGINES[name] for name in given.engines])
    unwind_when_terminated()
    with TemporaryDirectory(prefix="fraudgate-bench-") as folder, Rig.open(plan, Path(folder)) as rig:
        asyncio.run(warm_up(rig))
        for name in given.scenarios:
            asyncio.run(_run(name, rig))


main()
