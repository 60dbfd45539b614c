"""Draws with matplotlib, in the page's style, into inline SVG."""

import warnings
from collections.abc import Callable
from io import StringIO
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, PercentFormatter

from ops.html.page import Chart

BLUE, GREY, GREEN, RED, INK = "#1f5fa8", "#8a949f", "#17714a", "#c8553d", "#39434f"

_STYLE: Any = {
    "svg.fonttype": "none",  # text stays text, which the browser draws in any script
    "svg.hashsalt": "fraudgate",  # the same figures give the same file
    "text.parse_math": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 8.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=[BLUE, RED, GREEN, GREY]),
    "grid.color": "#e8ecf0",
    "xtick.color": INK,
    "ytick.color": INK,
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "timezone": "UTC",
}


def chart(
    title: str, caption: str, draw: Callable[[Axes], object], height: float = 3, wide: bool = False
) -> Chart:
    """`draw` is given empty axes. Whatever it labels goes into a legend above them. Height is in inches."""
    svg = StringIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # matplotlib only measures the text
        figure = Figure(figsize=(9.4 if wide else 4.6, height), layout="constrained")
        axes = figure.add_subplot()
        draw(axes)
        if labels := axes.get_legend_handles_labels()[1]:
            figure.legend(loc="outside upper left", ncols=len(labels) if len(labels) <= 3 else 2)
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    text = svg.getvalue()
    return Chart(title, caption, text[text.index("<svg") :], wide)


def short_numbers() -> FuncFormatter:
    """Ticks such as 250k and 1.2M."""

    def short(value: float, _position: int) -> str:
        size, suffix = next(
            each for each in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (0, "")) if abs(value) >= each[0]
        )
        return f"{round(value / (size or 1), 4) + 0:g}{suffix}".replace("-", "\N{MINUS SIGN}")

    return FuncFormatter(short)


def percentages() -> PercentFormatter:
    return PercentFormatter(1, decimals=0)
