import pytest

from model_build.dataset import Dataset
from schemas.column_map import ColumnMap
from schemas.costs import Costs
from stream.core.batch import Batch


class Reading:
    """A file's good rows and the words for its bad ones."""

    def __init__(self, dataset, features):
        sieves = list(dataset.checked(features))
        self.dataset = dataset
        self.good = Batch.concat([sieve.batch for sieve in sieves])
        self.bad = list(dataset.describe(Batch.concat([sieve.rejects for sieve in sieves])))

    def __getitem__(self, name):
        return self.good[name].tolist()


@pytest.fixture
def read(tmp_path):
    def saved(content, name):
        if callable(content):
            content(tmp_path / name)
        else:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    def read(content, features=(), *, name="data.csv", labels=None, rates=None, **column_map):
        labels = labels and saved(labels, "labels.csv")
        dataset = Dataset.read(
            saved(content, name), ColumnMap(**column_map), Costs(rates=rates or {}), labels
        )
        return Reading(dataset, features)

    return read
