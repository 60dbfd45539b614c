"""Each benchmark yields lines of results. Its docstring is its help."""

from collections.abc import AsyncIterator
from pathlib import Path
from statistics import median

import polars as pl

from ops.bench import check, engines, workload
from ops.bench.rig import Drain, Engine, Rig
from ops.process import run_fraudgate
from stream.core.parcel import Role

_ROUNDS = 3
_DECISIONS, _IDS = (Role.ALERTS, Role.PERMITS), pl.Schema({"transaction_id": pl.String})


def _model(rig: Rig, kind: str, *data_options: str) -> Path:
    data, model = rig.folder / "train.parquet", rig.folder / f"{kind}.onnx"
    run_fraudgate("generate", str(data), "--rows", "100000", *data_options)
    run_fraudgate("train", str(data), "--kind", kind, "--out", str(model))
    return model


def _line(name: str, drain: Drain) -> str:
    figures = f"{drain.rate:9,.0f} a second, {drain.processor_micros:5.1f} us of processor each"
    return f"{name:<24}{figures}, {drain.megabytes():5,.0f} MB"


async def _against_kafka_streams(rig: Rig, kind: str, rows: int) -> AsyncIterator[str]:
    model = _model(rig, kind)
    expected = check.backtest(workload.plain(rows), model, rig.folder)
    source = await rig.fill(map(workload.keyed, workload.plain(rows)))
    peers = (engines.kafka_streams, engines.kafka_streams_batched)
    drains: dict[Engine, list[Drain]] = {engine: [] for engine in (engines.fraudgate, *peers)}
    for _ in range(_ROUNDS):
        for engine, done in drains.items():
            done.append(await rig.drain(engine, source, model, rows))
            await check.decisions(done[-1], expected)
            await rig.clear(done[-1])
            yield _line(engine.__name__, done[-1])
    for peer in peers:
        pairs = list(zip(drains[engines.fraudgate], drains[peer], strict=True))
        speeds = sorted(ours.rate / theirs.rate for ours, theirs in pairs)
        size = median(ours.megabytes() / theirs.megabytes() for ours, theirs in pairs)
        spread = f"{speeds[0]:.2f} to {speeds[-1]:.2f}"
        yield f"{median(speeds):.2f} times the rate of {peer.__name__} ({spread}), {size:.2f} of its memory"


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
        await rig.clear(drain)
        rates.append(drain.rate)
        yield f"{_line(name, drain)}, {drain.rate / rates[0]:.2f} of plain"


async def memory(rig: Rig, rows: int) -> AsyncIterator[str]:
    """the worker's memory over 20 million transactions (15 GB of disk)"""
    rows = rows * 20 // 3
    source = await rig.fill(map(workload.keyed, workload.plain(rows)))
    drain = await rig.drain(engines.fraudgate, source, _model(rig, "tree"), rows)
    await check.one_each(drain, rows, _DECISIONS, _IDS)
    for quarter in range(1, 5):
        yield f"peak after {rows * quarter // 4:>10,}: {drain.megabytes(rows * quarter // 4):,.0f} MB"


async def history(rig: Rig, rows: int) -> AsyncIterator[str]:
    """raw payments with card history and a boosted model, against the plain job"""
    tree, boosting = _model(rig, "tree"), _model(rig, "boosting", "--raw")
    rates = []
    payments = list(workload.raw(rows))
    for name, model, chunks in (
        ("plain", tree, list(workload.plain(rows))),
        ("history", boosting, payments),
        ("all on one card", boosting, list(workload.on_cards(payments, 1))),
    ):
        drain = await rig.drain(engines.fraudgate, await rig.fill(map(workload.keyed, chunks)), model, rows)
        await check.decisions(drain, check.backtest(chunks, model, rig.folder))
        await rig.clear(drain)
        rates.append(drain.rate)
        yield f"{_line(name, drain)}, {drain.rate / rates[0]:.2f} of plain"


async def cards(rig: Rig, rows: int) -> AsyncIterator[str]:
    """memory with a million cards, after one payment each and after ten, and a new worker's restore"""
    count, model = rows // 3, _model(rig, "boosting", "--raw")
    source = await rig.fill(map(workload.keyed, workload.on_cards(workload.raw(10 * count), count)))
    drain = await rig.drain(engines.fraudgate, source, model, 10 * count)
    seconds, megabytes = rig.restart(drain, model)
    for payments in (count, 2 * count, 10 * count):
        yield f"{count:,} cards, peak after {payments:>10,} payments: {drain.megabytes(payments):,.0f} MB"
    yield f"a new worker, started at once, has restored them after {seconds:.1f} s, in {megabytes:,.0f} MB"
    await check.one_each(drain, 10 * count, _DECISIONS, _IDS)


async def labels(rig: Rig, rows: int) -> AsyncIterator[str]:
    """memory when labels come at once, and when they come after their decisions were forgotten"""
    model = _model(rig, "tree")
    for name, behind in (("labels at once", 0), ("labels too late", rows // 2)):
        drain = await rig.drain(
            engines.fraudgate, await rig.fill(workload.with_labels(rows, behind)), model, rows
        )
        await check.one_each(drain, rows, _DECISIONS, _IDS)
        await rig.clear(drain)
        yield _line(name, drain)


SCENARIOS = {
    scenario.__name__: scenario for scenario in (tree, forest, awkward, memory, history, cards, labels)
}
