"""The books as a person reads them."""

from rich import box
from rich.table import Column, Table

from ops.readings import labelled, maturity, observed, total
from ops.terminal import results
from schemas.costs import Costs
from schemas.report import Drift, Figures, Range, Report, Window
from stream.core.drift import FEWEST_ROWS, LIMIT

_MOST_WINDOWS, _MOST_SHIFTS = 12, 5
OUTCOMES = ("Alert\nfraud", "Alert\ngenuine", "Permit\nfraud", "Permit\ngenuine")
STAMPS = {"minute": "%Y-%m-%d %H:%M", "hour": "%Y-%m-%d %H:00", "day": "%Y-%m-%d"}


def table(first: str, *numeric: str) -> Table:
    """A plain table whose columns after the first are right-aligned. No figure is ever cut short."""
    columns = [Column(title, justify="right", overflow="fold") for title in numeric]
    return Table(
        Column(first, overflow="fold"), *columns, box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1)
    )


def print_report(report: Report, title: str, *, as_json: bool = False) -> None:
    if as_json:
        print(report.model_dump_json())
        return
    results.print(title, style="bold", soft_wrap=True)
    results.print(_counts(report), soft_wrap=True)
    if report.transactions:
        results.print(_windows(report))
        results.print(_money(report))
    if len(report.models) > 1:
        results.print(_models(report))


def print_days(report: Report, costs: Costs) -> None:
    """For live traffic, where most labels come late or never."""
    if not (days := report.windows.day):
        return
    rows = table("Day (UTC)", "Expected", "Observed so far", "Mature")
    if earlier := len(days[:-_MOST_WINDOWS]):
        rows.add_row(f"({earlier:,} earlier)", style="dim")
    for day in days[-_MOST_WINDOWS:]:
        mature = span(day.mature) if day.mature else "not yet"
        rows.add_row(f"{day.start:%Y-%m-%d}", f"{day.expected_profit:,.2f}", span(observed(day)), mature)
    results.print(rows)
    results.print("Observed: a permit with no label counts as genuine; such an alert gives a range.")
    if ripe := [day for day in days if day.mature]:
        final = total([day.mature for day in ripe if day.mature])
        results.print(f"Mature through {ripe[-1].start:%Y-%m-%d}: {span(final)} {report.currency}")
    if len(ripe) < len(days):
        results.print(maturity(report, costs))


def print_drift(drifts: list[Drift], *, whole: bool) -> None:
    """The scores and the features that moved most, or if `whole`, all of them."""
    for drift in drifts:
        results.print(
            f"\nDrift of {drift.model}, on {drift.rows:,} of its latest transactions", soft_wrap=True
        )
        if drift.rows < FEWEST_ROWS:
            results.print(f"Too few to judge: it takes {FEWEST_ROWS:,}.")
            continue
        shifts = sorted(drift.features.items(), key=lambda each: -each[1])
        shown = shifts if whole else shifts[: max(_MOST_SHIFTS, len(drift.drifted))]
        rows = table("Against training", "Shift", f"Over {LIMIT}")
        for name, shift in [("score", drift.score_shift), *shown]:
            over = name in drift.drifted
            rows.add_row(
                name, f"{shift:.3f}", "drifted" if over else "no", style="bold red" if over else None
            )
        if rest := len(shifts) - len(shown):
            rows.add_row(f"({rest} more with --drift)", style="dim")
        results.print(rows)


def span(money: Range) -> str:
    return f"{money.low:,.2f}" if money.low == money.high else f"{money.low:,.2f} to {money.high:,.2f}"


def _counts(report: Report) -> str:
    labels, again = report.labels, report.redriven
    lines = [
        f"Transactions: {report.alerts:,} alerts, {report.permits:,} permits, "
        f"{report.duplicates:,} duplicates, {report.dead_letters:,} dead letters",
        f"Labels: {labels.booked:,} booked, {labels.superseded:,} superseded, {labels.waiting:,} waiting, "
        f"{labels.unmatched:,} unmatched, {labels.dead_letters:,} dead letters",
    ]
    if again.transactions or again.labels:
        lines.append(
            f"Dead letters since redriven: {again.transactions:,} transactions, {again.labels:,} labels"
        )
    if report.corrections:
        lines.append(f"Corrections from the archive: {report.corrections:,}")
    return "\n".join(lines)


def _models(report: Report) -> Table:
    rows = table("Model", "Decided", "Alerts", "Expected", "Profit on\nlabelled", "Saved")
    for name, own in report.models.items():
        money = (own.expected_profit, own.profit, own.profit - own.approve_all_profit)
        rows.add_row(name, f"{own.transactions:,}", f"{own.alerts:,}", *(f"{each:,.2f}" for each in money))
    return rows


def _windows(report: Report) -> Table:
    """By the finest grain whose windows all fit; failing that, the newest days."""
    grains: dict[str, list[Window]] = dict(report.windows)
    grain = next((name for name, windows in grains.items() if len(windows) <= _MOST_WINDOWS), "day")
    rows = table(f"{grain.title()} (UTC)", *OUTCOMES, "Profit", "Approving\neverything")
    if earlier := len(grains[grain][:-_MOST_WINDOWS]):
        rows.add_row(f"({earlier:,} earlier)", style="dim")
    for window in grains[grain][-_MOST_WINDOWS:]:
        rows.add_row(window.start.strftime(STAMPS[grain]), *_cells(window))
    rows.add_row("Total", *_cells(report), style="bold")
    return rows


def _cells(figures: Figures) -> list[str]:
    counts = [f"{count:,}" for _, count in figures.confusion]
    return [*counts, f"{figures.profit:,.2f}", f"{figures.approve_all_profit:,.2f}"]


def _money(report: Report) -> Table:
    rows = Table.grid(Column(), Column(justify="right"), padding=(0, 2))
    gain = report.profit - report.approve_all_profit
    if labelled(report):
        rows.add_row("Profit on labelled transactions", f"{report.profit:,.2f} {report.currency}")
        rows.add_row("Approving everything", f"{report.approve_all_profit:,.2f} {report.currency}")
        rows.add_row(
            "Saved", f"{gain:,.2f} {report.currency}", style="bold green" if gain >= 0 else "bold red"
        )
    rows.add_row(
        "Expected on all, from the probabilities", f"{report.expected_profit:,.2f} {report.currency}"
    )
    return rows
