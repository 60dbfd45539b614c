import json

import polars as pl
import pytest

from model_build.archive import rows
from model_build.archive.catalogue import Catalogue
from model_build.archive.folder import DECISIONS, LABELS, Archive
from schemas.costs import Costs
from schemas.deployment import Deployment
from stream.core.parcel import Role


def records(messages):
    values = pl.Series([json.dumps(each) for each in messages], dtype=pl.String)
    return pl.DataFrame({"value": values, "recorded_at": pl.Series([1] * len(values), dtype=rows.TIME)})


@pytest.fixture
def archive_of(tmp_path):
    """Archives what a desk has sent."""

    def write(desk, model):
        record = Deployment(
            homes=1, costs=Costs(), key_fingerprint=None, model=model.name, features=model.features
        )
        archive = Archive.found(tmp_path / "dir", Catalogue(prefix="p", founding="f", deployment=[record]))
        decided = records(desk.decisions).with_columns(fraud=pl.lit(None, pl.Boolean))
        with archive.change() as change:
            change.append(DECISIONS, model.name, rows.parse_decisions(decided, model.features))
            change.append(LABELS, "booked", rows.parse(records(desk.sent[Role.BOOKED_LABELS]), rows.BOOKED))
        return archive

    return write
