"""The books as a person reads them."""

from rich import box
from rich.table import Column, Table

from ops.terminal import results
from schemas.report import Figures, Report, Window

_MOST_WINDOWS = 12
_STAMPS = {"minute": "%Y-%m-%d %H:%M", "hour": "%Y-%m-%d %H:00", "day": "%Y-%m-%d"}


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


def _counts(report: Report) -> str:
    labels = report.labels
    return (
        f"Transactions: {report.alerts:,} alerts, {report.permits:,} permits, "
        f"{report.duplicates:,} duplicates, {report.dead_letters:,} dead letters\n"
        f"Labels: {labels.booked:,} booked, {labels.superseded:,} superseded, {labels.waiting:,} waiting, "
        f"{labels.unmatched:,} unmatched, {labels.dead_letters:,} dead letters"
    )


def _windows(report: Report) -> Table:
    """By the finest grain whose windows all fit; failing that, the newest days."""
    grains: dict[str, list[Window]] = dict(report.windows)
    grain = next((name for name, windows in grains.items() if len(windows) <= _MOST_WINDOWS), "day")
    outcomes = ("Alert\nfraud", "Alert\ngenuine", "Permit\nfraud", "Permit\ngenuine")
    rows = table(f"{grain.title()} (UTC)", *outcomes, "Profit", "Approving\neverything")
    if earlier := len(grains[grain][:-_MOST_WINDOWS]):
        rows.add_row(f"({earlier:,} earlier)", style="dim")
    for window in grains[grain][-_MOST_WINDOWS:]:
        rows.add_row(window.start.strftime(_STAMPS[grain]), *_cells(window))
    rows.add_row("Total", *_cells(report), style="bold")
    return rows


def _cells(figures: Figures) -> list[str]:
    counts = [f"{count:,}" for _, count in figures.confusion]
    return [*counts, f"{figures.profit:,.2f}", f"{figures.approve_all_profit:,.2f}"]


def _money(report: Report) -> Table:
    rows = Table.grid(Column(), Column(justify="right"), padding=(0, 2))
    gain = report.profit - report.approve_all_profit
    if report.labels.booked:
        rows.add_row("Profit on labelled transactions", f"{report.profit:,.2f} {report.currency}")
        rows.add_row("Approving everything", f"{report.approve_all_profit:,.2f} {report.currency}")
        rows.add_row(
            "Saved", f"{gain:,.2f} {report.currency}", style="bold green" if gain >= 0 else "bold red"
        )
    rows.add_row(
        "Expected on all, from the probabilities", f"{report.expected_profit:,.2f} {report.currency}"
    )
    return rows
