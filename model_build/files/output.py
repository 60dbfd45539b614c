"""Output files are written whole or not at all, and never over an input."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from schemas.refusal import Refusal


def check_output(path: Path | None, *others: Path | None) -> None:
    """Refuse, before any work, a path that can't be written or is one of the command's other files."""
    if path is None:
        return
    if path.is_dir():
        raise Refusal(f"{path} is a folder; name a file")
    if not path.parent.is_dir():
        raise Refusal(f"cannot write {path}: there is no folder {path.parent}")
    for other in filter(None, others):
        if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
            raise Refusal(
                f"writing {path} would overwrite {other}, which this command uses; choose another name"
            )


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Give a path to write to, whose file takes the place of `path` if the block ends well."""
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            yield path
            return
        target = path.resolve()
        draft = target.with_name(f".{os.getpid()}.{target.name}")
        try:
            draft.touch()
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Refusal(f"cannot write {path}: {error.strerror or error}") from None


def spreadsheet_safe(texts: pl.Series) -> pl.Series:
    """With an apostrophe before whatever a spreadsheet would run as a formula, in any locale."""
    guarded = texts.str.replace_all(r"(^|[;\t\r\n])([\s\"]*[-=+@])", "$1'$2")
    return texts.zip_with(texts.str.contains(r"^-\d+$"), guarded)
