"""Small labelled files with everything that a model has to cope with: gaps, a flag and a category."""

import numpy as np
import polars as pl

from model_build.dataset import Dataset
from model_build.examples import examples_of
from schemas.column_map import ColumnMap
from schemas.costs import Costs

FEATURES = ["amount", "category", "used_chip", "risk"]


def payments(rows=1200, seed=0):
    """Fraud is likely where `risk` is high or absent, and in one category."""
    random = np.random.default_rng(seed)
    risk = np.where(random.random(rows) < 0.06, np.nan, random.normal(size=rows).round(1))
    category = random.choice(["food", "fuel", "jewels"], rows, p=[0.6, 0.33, 0.07])
    suspect = np.isnan(risk) | (risk > 1.5) | (category == "jewels")
    columns = {
        "amount": random.lognormal(5, 0.5, rows).round(2),
        "category": category,
        "used_chip": random.integers(2, size=rows),
        "risk": risk,
        "fraud": (random.random(rows) < np.where(suspect, 0.95, 0.005)).astype(int),
    }
    return pl.DataFrame(columns, nan_to_null=True)


def read(frame, folder, name="rows.csv"):
    frame.write_csv(folder / name)
    return Dataset.read(folder / name, ColumnMap(), Costs())


def examples(frame, folder, features=FEATURES):
    return examples_of(read(frame, folder), features)[0]
