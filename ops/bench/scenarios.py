"""Each benchmark yields lines of results. Its docstring is its help."""

from collections.abc import AsyncIterator
from pathlib import Path
from statistics import median

import polars as pl

from ops.bench import check, engines, workload
from ops.bench.rig import Drain, Rig
from ops.process import run_fraudgate
from stream.core.parcel import Role

_PAIRS = 3


def _model(rig: Rig, kind: str) -> Path:
    data, model = rig.folder / "train.parquet", rig.folder / f"{kind}.onnx"
    if not model.exists():
        run_fraudgate("generate", str(data), "--rows", "100000")
        run_fraudgate("train", str(data), "--kind", kind, "--out", str(model))
    return model


def _line(name: str, drain: Drain) -> str:
    figures = f"{drain.rate:9,.0f} a second, {drain.processor_micros:5.1f} us of processor each"
    return f"{name:<24}{figures}, {drain.megabytes():5,.0f} MB"


async def _against_kafka_streams(rig: Rig, kind: str, rows: int) -> AsyncIterator[str]:
    model = _model(rig, kind)
    expected = check.backtest(workload.plain(rows), model, rig.folder)
    source = await rig.fill(map(workload.keyed, workload.plain(rows)))
    speeds, sizes = [], []
    for _ in range(_PAIRS):
        pair = []
        for engine in (engines.fraudgate, engines.kafka_streams):
            pair.append(await rig.drain(engine, source, model, rows))
            await check.decisions(pair[-1], expected)
            yield _line(engine.__name__, pair[-1])
        speeds.append(pair[0].rate / pair[1].rate)
        sizes.append(pair[0].megabytes() / pair[1].megabytes())
    spread = f"{min(speeds):.2f} to {max(speeds):.2f}"
    yield f"median: {median(speeds):.2f} times the rate ({spread}), in {median(sizes):.2f} of the memory"


def tree(rig: Rig, rows: int) -> AsyncIterator[str]:
    """fraudgate against Kafka Streams, with one tree"""
    return _against_kafka_streams(rig, "tree", rows)


def forest(rig: Rig, rows: int) -> AsyncIterator[str]:
    """the same with the paper's forest, on a third of the rows"""
    return _against_kafka_streams(rig, "forest", rows // 3)


async def awkward(rig: Rig, rows: int) -> AsyncIterator[str]:
    """bad records, another partitioner and 64 partitions, against the plain job"""
    model = _model(rig, "tree")
    expected = check.backtest(workload.plain(rows), model, rig.folder)
    positions = pl.Schema({"partition": pl.Int64, "offset": pl.Int64})
    rates = []
    for name, shape, partitions in (
        ("plain", workload.keyed, 4),
        ("another partitioner", workload.scattered, 4),
        ("64 partitions", workload.keyed, 64),
        ("all broken JSON", workload.broken, 4),
        ("all with a bad field", workload.invalid, 4),
    ):
        source = await rig.fill(map(shape, workload.plain(rows)), partitions)
        drain = await rig.drain(engines.fraudgate, source, model, rows)
        if shape in (workload.broken, workload.invalid):
            await check.one_each(drain, rows, (Role.DEAD_LETTERS,), positions)
        else:
            await check.decisions(drain, expected)
        rates.append(drain.rate)
        yield f"{_line(name, drain)}, {drain.rate / rates[0]:.2f} of plain"


async def memory(rig: Rig, rows: int) -> AsyncIterator[str]:
    """the worker's memory over 20 million transactions (15 GB of disk)"""
    rows = rows * 20 // 3
    source = await rig.fill(map(workload.keyed, workload.plain(rows)))
    drain = await rig.drain(engines.fraudgate, source, _model(rig, "tree"), rows)
    await check.one_each(drain, rows, (Role.ALERTS, Role.PERMITS), pl.Schema({"transaction_id": pl.String}))
    for quarter in range(1, 5):
        yield f"peak after {rows * quarter // 4:>10,}: {drain.megabytes(rows * quarter // 4):,.0f} MB"


SCENARIOS = {scenario.__name__: scenario for scenario in (tree, forest, awkward, memory)}
