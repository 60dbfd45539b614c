"""An archive's folder, in which files and the offsets that they reach change together or not at all.

A change writes its files as drafts, replaces archive.json, and then moves the drafts into place. Whoever
comes next finishes the moves of a change that got as far as archive.json, and deletes any other drafts. A
file is only ever replaced under its own name, so a reader needs no lock, and never sees a row twice.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Self

import polars as pl

from model_build.archive.catalogue import FORMAT, Catalogue
from schemas.refusal import Refusal

DECISIONS, LABELS = "decisions", "labels"
LOG = Path("reconciled.parquet")

_CATALOGUE, _DRAFTS = "archive.json", ".drafts"
_ROWS_OF_A_FULL_PART = 250_000  # a smaller one is rewritten to take more


class Archive:
    """Paths of parts are relative to `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.catalogue = _load(root)

    @classmethod
    def found(cls, root: Path, catalogue: Catalogue) -> Self:
        """The archive that is there, or else a new one."""
        with _in_words(root):
            root.mkdir(parents=True, exist_ok=True)
            names = {path.name for path in root.glob("[!.]*")} - {"lost+found"}
            if names and _CATALOGUE not in names:
                raise Refusal(f"{root} holds other files and no {_CATALOGUE}; name a new or empty folder")
            with _lock(root, "change"):
                if not (root / _CATALOGUE).exists():
                    _store(root, catalogue)
        return cls(root)

    @contextmanager
    def only(self, command: str) -> Iterator[None]:
        """Keep a second process of this command out."""
        with _in_words(self.root):
            file = (self.root / f".{command}.lock").open("a")
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Refusal(
                    f"another `fraudgate {command}` is at work on {self.root}; stop it, or wait for it"
                ) from None
            yield

    @contextmanager
    def change(self) -> Iterator["Change"]:
        """Waits for any other change. What the block does to `catalogue` is part of this one."""
        with _in_words(self.root), _lock(self.root, "change"):
            self.catalogue = _load(self.root)
            self._settle()
            self.catalogue.commit += 1
            yield Change(self, self._drafts)
            _sync(*self._drafts.rglob("*"), *self._drafts.parent.glob("*"), *self.root.glob(_DRAFTS))
            _store(self.root, self.catalogue)
            self._settle()

    def parts(self, kind: str, day: date | None = None) -> list[Path]:
        return sorted(
            path.relative_to(self.root) for path in self.root.glob(f"{kind}/{day or '*'}/*.parquet")
        )

    def read(self, part: Path, where: pl.Expr | bool = True, columns: Sequence[str] = ("*",)) -> pl.DataFrame:
        """Through one open file, since a change may replace it meanwhile."""
        with _in_words(path := self.root / part), path.open("rb") as file:
            try:
                return pl.scan_parquet(file).filter(where).select(columns).collect()
            except pl.exceptions.PolarsError:
                raise Refusal(f"{path} is damaged; restore it from a backup") from None

    def refresh(self) -> None:
        """Files that were read since the catalogue was may name newer models and costs."""
        self.catalogue = _load(self.root)

    @property
    def _drafts(self) -> Path:
        return self.root / _DRAFTS / str(self.catalogue.commit)

    def _settle(self) -> None:
        moves = {draft: self._place_of(draft) for draft in self._drafts.rglob("*.draft")}
        for draft, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(target)
        _sync(*{folder for target in moves.values() for folder in target.parents[:2]})
        if self._drafts.parent.exists():
            shutil.rmtree(self._drafts.parent)

    def _place_of(self, draft: Path) -> Path:
        return self.root / draft.relative_to(self._drafts).with_suffix(".parquet")


class Change:
    """It may write each file once."""

    def __init__(self, archive: Archive, drafts: Path) -> None:
        self.archive, self.catalogue, self._drafts = archive, archive.catalogue, drafts

    def write(self, part: Path, rows: pl.DataFrame) -> None:
        draft = self._drafts / part.with_suffix(".draft")
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            rows.write_parquet(file, compression_level=1)

    def append(self, kind: str, name: str, rows: pl.DataFrame) -> None:
        """Add each row to the last part of this name in its day's folder."""
        days = rows.with_columns(day=pl.col("time").dt.date())
        for (day,), new in days.partition_by("day", as_dict=True, include_key=False).items():
            parts = [part for part in self.archive.parts(kind, day) if name_of(part) == name]
            number = int(parts[-1].suffixes[0][1:]) if parts else 0
            if parts and len(self.archive.read(parts[-1], columns=["time"])) < _ROWS_OF_A_FULL_PART:
                self.write(parts[-1], pl.concat([self.archive.read(parts[-1]), new]))
            else:
                self.write(Path(kind, str(day), f"{name}.{number + 1:06}.parquet"), new)


def day_of(part: Path) -> date:
    return date.fromisoformat(part.parent.name)


def name_of(part: Path) -> str:
    """For decisions, that of their model."""
    return part.name.partition(".")[0]


def _load(root: Path) -> Catalogue:
    path = root / _CATALOGUE
    with _in_words(root):
        if not path.exists():
            raise Refusal(f"{root} is not an archive; `fraudgate archive {root}` writes one")
        text = path.read_bytes()
    try:
        if (found := json.loads(text)["format"]) != FORMAT:
            raise Refusal(f"the archive {root} is in format {found}; upgrade fraudgate to read it")
        return Catalogue.model_validate_json(text)
    except (ValueError, LookupError, TypeError):
        raise Refusal(f"{path} is damaged; restore the archive from a backup") from None


def _store(root: Path, catalogue: Catalogue) -> None:
    draft = root / f".{_CATALOGUE}"
    draft.write_text(catalogue.model_dump_json())
    _sync(draft)
    draft.replace(root / _CATALOGUE)
    _sync(root)


def _sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _lock(root: Path, name: str) -> Iterator[None]:
    with (root / f".{name}.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def _in_words(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"cannot use {path}: {error.strerror or error}") from None
