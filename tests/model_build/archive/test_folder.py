import itertools
import os

import polars as pl
import pytest

from model_build.archive.folder import DECISIONS, Archive
from schemas.refusal import Refusal
from tests.stream.core.desk import MODEL, NOON, Desk, payment


class Killed(BaseException):
    pass


def test_rows_and_offsets_change_together_wherever_a_change_is_cut_short(archive_of, monkeypatch):
    archive = archive_of(Desk().feed(payment("a"), payment("b", time=NOON + 86_400)), MODEL)
    both = pl.concat(map(archive.read, archive.parts(DECISIONS)))

    def dying(real, calls, fatal):
        def call(*arguments):
            if next(calls) == fatal:
                raise Killed
            return real(*arguments)

        return call

    outcomes = []
    for fatal in range(25):
        with monkeypatch.context() as patch:
            calls = itertools.count()
            for name in ("replace", "fsync"):
                patch.setattr(os, name, dying(getattr(os, name), calls, fatal))
            try:
                with archive.change() as change:
                    change.append(DECISIONS, MODEL.name, both)
                    change.catalogue.last_correction += 1
                outcomes.append("whole")
            except Killed:
                outcomes.append("cut")
        with archive.change() as change:
            sizes = [len(archive.read(part)) for part in archive.parts(DECISIONS)]
            assert sizes == [1 + change.catalogue.last_correction] * 2
    assert outcomes.count("whole") in range(1, archive.catalogue.last_correction)


def test_a_folder_that_is_not_ours_to_use_is_refused(archive_of, tmp_path):
    archive = archive_of(Desk().feed(payment()), MODEL)
    with pytest.raises(Refusal, match="holds other files"):
        Archive.found(tmp_path, archive.catalogue)
    with archive.only("reconcile"), pytest.raises(Refusal, match="another"), archive.only("reconcile"):
        pass
    (archive.root / "archive.json").write_text('{"format": 2}')
    with pytest.raises(Refusal, match="format 2; upgrade"):
        Archive(archive.root)
