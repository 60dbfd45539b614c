"""A page is sections of blocks. All their text is escaped, so a user's names stay text."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from model_build.files.output import whole


class Prose(NamedTuple):
    text: str


class Table(NamedTuple):
    """Columns after the first are right-aligned."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Chart(NamedTuple):
    """Made by `ops.html.charts`. Charts that follow each other stand side by side, if there is room."""

    title: str
    caption: str
    svg: str
    wide: bool = False


class Headline(NamedTuple):
    """One figure in large type. Like charts, several share a row."""

    label: str
    figure: str
    detail: str = ""
    good: bool | None = None


class Section(NamedTuple):
    heading: str
    blocks: Sequence[Prose | Table | Chart | Headline]


def render(title: str, sections: Sequence[Section]) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(title=title, sections=sections, kind=lambda block: type(block).__name__)


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    with whole(path) as draft:
        draft.write_text(render(title, sections), encoding="utf-8", errors="replace")
