"""A small decision tree, drawn as a chart and as a table that a terminal can show."""

from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes

from ops.html.charts import GREEN, GREY, RED, chart
from ops.html.page import Chart, Table


def tree_drawings(fitted: Any, names: Sequence[str]) -> tuple[Chart, Table]:
    grown = fitted.tree_

    def draw(axes: Axes) -> None:
        _draw(axes, grown, names, iter(range(grown.n_leaves)))
        axes.set(xlim=(-0.6, grown.n_leaves - 0.4), ylim=(grown.max_depth + 0.4, -0.5))
        axes.set_axis_off()

    caption = "A payment that meets a rule goes left. A leaf gives its share of fraud."
    picture = chart("Its rules", caption, draw, height=0.8 * (grown.max_depth + 1), wide=True)
    return picture, Table(["Branch", "Rows", "Fraud"], [*_branches(grown, names)])


def _draw(
    axes: Axes, grown: Any, names: Sequence[str], places: Iterator[int], node: int = 0, depth: int = 0
) -> float:
    """Leaves stand side by side, and a split above the middle of its children. Gives the node's place."""
    if grown.children_left[node] < 0:
        share, place = grown.value[node, 0, 1], float(next(places))
        text, colour = f"{share:.0%}", RED if share > 0.5 else GREEN
    else:
        children = (grown.children_left[node], grown.children_right[node])
        left, right = (_draw(axes, grown, names, places, child, depth + 1) for child in children)
        text, colour, place = _rule(grown, names, node, "\n≤"), GREY, (left + right) / 2
        axes.plot([left, place, right], [depth + 1, depth, depth + 1], color=GREY, linewidth=1)
    box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": colour}
    axes.text(place, depth, text, ha="center", va="center", bbox=box, size=7.5)
    return place


def _branches(grown: Any, names: Sequence[str], node: int = 0, indent: str = "") -> Iterator[list[str]]:
    if grown.children_left[node] < 0:
        return
    sides = ((grown.children_left[node], " ≤", "├─", "│ "), (grown.children_right[node], " >", "└─", "  "))
    for child, sign, fork, below in sides:
        lines = f"{indent}{fork} ".replace(" ", "\N{NO-BREAK SPACE}")  # which a browser keeps
        figures = [f"{grown.n_node_samples[child]:,}", f"{grown.value[child, 0, 1]:.1%}"]
        yield [lines + _rule(grown, names, node, sign), *figures]
        yield from _branches(grown, names, child, f"{indent}{below} ")


def _rule(grown: Any, names: Sequence[str], node: int, sign: str) -> str:
    return f"{names[grown.feature[node]]}{sign} {grown.threshold[node]:.4g}"
