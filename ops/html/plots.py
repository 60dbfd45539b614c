"""The charts of an evaluation."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from model_build import curves
from model_build.evaluation import Estimate, Evaluation
from ops.html.charts import BLUE, GREEN, GREY, INK, RED, chart, percentages, short_numbers
from ops.html.page import Chart

_FEWEST_FEATURES, _MOST_FEATURES = 8, 15  # in a chart; between these, as many as matter
_LONGEST_NAME = 32


def profit_by_threshold(evaluation: Evaluation) -> Chart:
    def draw(axes: Axes) -> None:
        money = evaluation.money
        axes.plot(*curves.profit_by_threshold(evaluation), label="One threshold")
        axes.axhline(money.profit.value, color=GREEN, linestyle="--", label="By amount")
        axes.axhline(money.approve_all, color=GREY, linestyle=":", label="Approving everything")
        axes.set(xlabel="Alert from this probability of fraud", ylabel=_profit(evaluation), xlim=(0, 1))
        axes.xaxis.set_major_formatter(percentages())
        axes.yaxis.set_major_formatter(short_numbers())

    caption = "Had one threshold held for all amounts. The decisions above set it by each payment's amount."
    return chart("Profit against threshold", caption, draw)


def profit_over_time(evaluation: Evaluation, totals: curves.OverTime) -> Chart:
    def draw(axes: Axes) -> None:
        axes.plot(totals.time, totals.model - totals.approve_all, label="This model")
        axes.plot(
            totals.time, totals.perfect - totals.approve_all, "--", color=GREEN, label="A perfect model"
        )
        _dates(axes)
        axes.set(ylabel=f"Saving so far ({evaluation.costs.currency})")
        axes.yaxis.set_major_formatter(short_numbers())

    return chart("Profit over time", "Above that of approving everything. Times are in UTC.", draw)


def alerts_a_day(daily: curves.Daily, labelled: bool) -> Chart:
    def draw(axes: Axes) -> None:
        # Steps, not bars, so that years of days are one small shape. Each day is followed by a drop to 0.
        edges = np.union1d(daily.day, daily.day + np.timedelta64(1, "D"))
        series = [(daily.alerts, BLUE, "All alerts"), (daily.on_genuine, RED, "On genuine payments")]
        for counts, colour, label in series[: 1 + labelled]:
            heights = np.zeros(len(edges))
            heights[np.searchsorted(edges, daily.day)] = counts
            axes.fill_between(edges, heights, step="post", color=colour, linewidth=0, label=label)
        _dates(axes)
        axes.set(ylabel="Alerts", ylim=(0, max(daily.alerts.max(), 1) * 1.05))
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.yaxis.set_major_formatter(short_numbers())

    caption = (
        f"{daily.alerts.mean():,.1f} on an average day with payments, and {daily.alerts.max():,.0f} at most."
    )
    return chart("Alerts a day", caption, draw)


def precision_recall(evaluation: Evaluation) -> Chart:
    curve, tally = curves.precision_recall(evaluation), evaluation.tally(evaluation.alert)

    def draw(axes: Axes) -> None:
        axes.step(np.r_[0, curve.recall], np.r_[curve.precision[0], curve.precision], label="One threshold")
        if tally.precision is not None:
            axes.plot(tally.recall or 0, tally.precision, "o", color=GREEN, label="By amount")
        _shares(axes, "Frauds caught (recall)", "Alerts that are fraud (precision)")

    caption = (
        f"Catching more fraud means more false alerts. Average precision: {curve.average_precision:.3f}."
    )
    return chart("Precision and recall", caption, draw)


def calibration(evaluation: Evaluation) -> Chart:
    bands = curves.reliability(evaluation)

    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], ":", color=GREY)
        axes.scatter(
            bands.predicted, bands.observed, s=10 + 22 * np.log10(1 + bands.transactions), clip_on=False
        )
        _shares(axes, "Predicted probability of fraud", "Share that was fraud")

    caption = "Decisions rely on points near the diagonal. A larger point stands for more payments."
    return chart("Calibration", caption, draw)


def probabilities(evaluation: Evaluation) -> Chart:
    def draw(axes: Axes) -> None:
        scored = evaluation.worth >= 0
        axes.hist(evaluation.score[scored], 20, range=(0, 1), weights=evaluation.weights[scored], rwidth=0.9)
        axes.set(xlabel="Predicted probability of fraud", ylabel="Payments", xlim=(0, 1))
        axes.set_yscale("symlog", linthresh=1)
        axes.xaxis.set_major_formatter(percentages())
        axes.yaxis.set_major_formatter(short_numbers())

    return chart("Probabilities", "How many payments got each, on a logarithmic scale.", draw)


def importance(losses: Mapping[str, Estimate], currency: str) -> Chart:
    ranked = sorted(losses, key=lambda name: -losses[name].value)
    names = ranked[
        : np.clip(sum(loss.value > 0 for loss in losses.values()), _FEWEST_FEATURES, _MOST_FEATURES)
    ]
    value, low, high = np.array([losses[name] for name in names]).T

    def draw(axes: Axes) -> None:
        axes.barh(range(len(names)), value, height=0.65)
        axes.hlines(range(len(names)), low, high, color=INK, linewidth=1)
        axes.set_yticks(range(len(names)), map(_clipped, names))
        axes.set(xlabel=f"Profit lost ({currency})", ylim=(len(names) - 0.4, -0.6))
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.xaxis.set_major_formatter(short_numbers())
        axes.grid(visible=False, axis="y")

    caption = "The profit lost when one feature is shuffled, with its 95% interval."
    if len(names) < len(losses):
        caption += f" The top {len(names)} of {len(losses):,}."
    return chart("Feature importance", caption, draw, height=max(1.5, 0.8 + 0.24 * len(names)))


def _clipped(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def _profit(evaluation: Evaluation) -> str:
    return f"Profit ({evaluation.costs.currency})"


def _dates(axes: Axes) -> None:
    """Each tick says its own month; the default names only the last tick's, in a corner."""
    ticks = AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
    forms = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
    axes.xaxis.set_major_locator(ticks)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(ticks, formats=forms, show_offset=False))  # type: ignore[no-untyped-call]


def _shares(axes: Axes, across: str, up: str) -> None:
    axes.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.03), ylim=(-0.02, 1.03))
    axes.xaxis.set_major_formatter(percentages())
    axes.yaxis.set_major_formatter(percentages())
