"""How long a decision takes under steady traffic, beside other engines."""

from collections.abc import AsyncIterator
from typing import NamedTuple

import numpy as np

from ops.bench import check, traffic
from ops.bench.engines import Engine, faust, fraudgate, kafka_streams, quix
from ops.bench.rig import Rig
from stream.core.batch import Floats


class Entrant(NamedTuple):
    engine: Engine
    commit_ms: int = 0  # 0 for those whose output waits for no interval

    def __str__(self) -> str:
        return self.engine.__name__ + (f", {self.commit_ms} ms commits" if self.commit_ms else "")


_OURS = Entrant(fraudgate)
_BY_RATE = {
    100: (_OURS, Entrant(kafka_streams, 10)),
    1000: (_OURS, Entrant(kafka_streams, 10), Entrant(quix, 10), Entrant(faust)),
    # Kafka Streams decides nothing while it commits, so here its default interval may serve it better.
    50_000: (_OURS, Entrant(kafka_streams, 10), Entrant(kafka_streams, 100)),
}
_BROKER_WARM_UP_RATE = 5000


async def latency(rig: Rig) -> AsyncIterator[str]:
    """from when a send was due to its decision at a read_committed consumer, at three rates"""
    # Small transactions take other paths in the broker than a backlog does.
    await _milliseconds(rig, _OURS, _BROKER_WARM_UP_RATE)
    for rate, entrants in _BY_RATE.items():
        found = {}
        for entrant in (each for each in entrants if each.engine in rig.plan.engines):
            delays = await _milliseconds(rig, entrant, rate)
            found[entrant] = p50, p99 = np.percentile(delays, [50, 99])
            # Halves that differ show an engine that is still warming up, or is falling behind.
            halves = " then ".join(f"{np.median(half):.1f}" for half in np.array_split(delays, 2))
            yield f"{rate:6,} a second, {entrant!s:<31} p50 {p50:6.1f} ms ({halves}), p99 {p99:6.1f} ms"
        for peer in (each for each in found if each.engine is kafka_streams and _OURS in found):
            p50, p99 = found[_OURS] / found[peer]
            yield f"{rate:6,} a second, {p50:.2f} of the p50 and {p99:.2f} of the p99 of {peer}"


async def _milliseconds(rig: Rig, entrant: Entrant, rate: int) -> Floats:
    """The delay of each transaction that was due after the warm-up."""
    model, measured = rig.model("tree"), int(rate * rig.plan.seconds)
    rows = measured + int(measured * (2.5 if entrant.engine is kafka_streams else 0.5))
    settings = await rig.deploy(await rig.fill([]))
    with rig.launch(entrant.engine, settings, model, entrant.commit_ms) as running:
        delays = traffic.delays(settings, running, rate, rows)
    await check.decisions(settings, check.plain_backtest(traffic.FIRST + rows, model))
    await rig.clear(settings)
    return delays[-measured:] * 1000
