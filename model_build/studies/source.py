"""Where a study's rows come from: a file, or OpenML."""

import re
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from sklearn.datasets import fetch_openml

from model_build.dataset import Dataset
from model_build.examples import Examples
from schemas.column_map import ColumnMap
from schemas.costs import Costs
from schemas.refusal import Refusal
from schemas.transaction import PAPER_FLAGS, PAPER_NUMBERS


def read_source(source: str, columns: ColumnMap, costs: Costs, labels: Path | None = None) -> Dataset:
    if not source.startswith("openml:"):
        return Dataset.read(Path(source), columns, costs, labels)
    if not (number := re.fullmatch(r"openml:([0-9]{1,9})", source)):
        raise Refusal("name an OpenML data set by its number, as in openml:45955")
    with TemporaryDirectory(prefix="fraudgate-") as folder:  # so that it passes the checks that a file does
        path = Path(folder, "openml.parquet")
        _download(int(number[1])).write_parquet(path)
        return Dataset.read(path, columns, costs, labels)


def is_the_papers(examples: Examples) -> bool:
    """Whether the features are those for which the papers' figures were published."""
    return {feature.name for feature in examples.features} == {*PAPER_NUMBERS, *PAPER_FLAGS}


def _download(number: int) -> pl.DataFrame:
    """scikit-learn keeps a copy in ~/scikit_learn_data. With no target, every column comes as data."""
    try:
        with warnings.catch_warnings(action="ignore"):  # one for each retry
            found = fetch_openml(data_id=number, target_column=None, as_frame=False, parser="liac-arff")
    except (OSError, ValueError) as error:
        raise Refusal(
            f"cannot fetch OpenML data set {number} ({error}); download it, and give the file"
        ) from None
    frame = pl.from_numpy(found.data, found.feature_names, orient="row").fill_nan(None)
    # A nominal column comes as positions in its list of values.
    return frame.with_columns(
        pl.col(name).cast(pl.Int64).replace_strict(dict(enumerate(values)))
        for name, values in found.categories.items()
    )
