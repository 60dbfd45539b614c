"""Synthetic transactions like those of the two papers' data set."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from model_build.files.output import whole
from schemas.refusal import Refusal

_WRITERS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    ".csv": pl.DataFrame.write_csv,
    ".csv.gz": partial(pl.DataFrame.write_csv, compression="gzip", check_extension=False),
    ".tsv": partial(pl.DataFrame.write_csv, separator="\t"),
    ".parquet": pl.DataFrame.write_parquet,
    ".jsonl": pl.DataFrame.write_ndjson,
}


def paper_like(rows: int, seed: int) -> pl.DataFrame:
    """The papers' seven columns and `fraud`, which about 8.7% of rows are."""
    random = np.random.default_rng(seed)
    home = random.lognormal(2.304, 1.399, rows)
    columns = {
        "distance_from_home": home,
        "distance_from_last_transaction": random.lognormal(0.002, 1.797, rows),
        "ratio_to_median_purchase_price": random.lognormal(-0.009, 1.098, rows),
        "repeat_retailer": home > 1.9,
        "used_chip": random.random(rows) < 0.35,
        "used_pin_number": random.random(rows) < 0.10,
        "online_order": random.random(rows) < 0.65,
    }
    return pl.DataFrame(columns).with_columns(fraud=_points() >= 5).cast({pl.Boolean: pl.Int64})


def _points() -> pl.Expr:
    """The papers' labels follow a fixed rule, which comes down to this score."""
    return (
        4 * (pl.col("ratio_to_median_purchase_price") > 4)
        + 3 * (pl.col("distance_from_home") > 100)
        + 3 * (pl.col("distance_from_last_transaction") > 50)
        + 2 * pl.col("online_order")
        + 1 * ~pl.col("repeat_retailer")
        - 1 * pl.col("used_chip")
        - 4 * pl.col("used_pin_number")
    )


def write(frame: pl.DataFrame, path: Path) -> None:
    """In the format that the path's suffix names. Raises `Refusal`."""
    suffix = next(filter(path.name.lower().endswith, _WRITERS), None)
    if suffix is None:
        raise Refusal(f"cannot tell a format from the name {path}; end it with one of {', '.join(_WRITERS)}")
    with whole(path) as draft:
        _WRITERS[suffix](frame, draft)
