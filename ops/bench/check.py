"""No figure counts until the output behind it is known to be right."""

from pathlib import Path

import polars as pl

from ops.bench.rig import Drain, output
from ops.bench.workload import Chunks
from ops.process import run_fraudgate
from stream.core.parcel import Role

_DECISION = pl.Schema({"transaction_id": pl.String, "decision": pl.String})


def backtest(chunks: Chunks, model: Path, folder: Path) -> pl.DataFrame:
    """The decision that each transaction must get."""
    data, decisions = folder / "expected.parquet", folder / "expected.csv"
    pl.concat(chunks).write_parquet(data)
    run_fraudgate("backtest", str(data), "--model", str(model), "--decisions", str(decisions))
    return pl.read_csv(decisions, columns=list(_DECISION)).sort("transaction_id")


async def decisions(drain: Drain, expected: pl.DataFrame) -> None:
    found = await output(drain.settings, (Role.ALERTS, Role.PERMITS), _DECISION)
    if not found.sort("transaction_id").equals(expected):
        raise RuntimeError(f"{len(found):,} decisions differ from the backtest's {len(expected):,}")


async def one_each(drain: Drain, rows: int, roles: tuple[Role, ...], fields: pl.Schema) -> None:
    found = await output(drain.settings, roles, fields)
    if not rows == len(found) == found.n_unique():
        raise RuntimeError(
            f"{len(found):,} messages, {found.n_unique():,} of them distinct, for {rows:,} inputs"
        )
