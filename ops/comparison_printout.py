"""A comparison as a person reads it."""

from collections.abc import Iterator

from ops.comparison import Comparison, Reason
from ops.printout import OUTCOMES, STAMPS, span, table
from ops.terminal import results

_REASONS: dict[Reason, str] = {
    "in_one_only": "that only one has",
    "unfinished": "that one has not finished",
    "other_transactions": "with different transactions",
    "other_labels": "with different labels",
}


def print_comparison(comparison: Comparison, title: str) -> None:
    ours, theirs = comparison.ours, comparison.theirs
    results.print(f"{title}: {ours.prefix} against {theirs.prefix}", style="bold", soft_wrap=True)
    for line in _coverage(comparison):
        results.print(line, soft_wrap=True)
    rows = table("Deployment", "Alerts", *OUTCOMES, "Profit on\nlabelled")
    for side in (ours, theirs):
        counts = [f"{count:,}" for _, count in side.confusion]
        rows.add_row(side.prefix, f"{side.alerts:,}", *counts, f"{side.profit:,.2f}")
    results.print(rows)
    for line in [*_gains(comparison), *comparison.caveats]:
        results.print(line, soft_wrap=True)


def _coverage(comparison: Comparison) -> Iterator[str]:
    first, last = (start.strftime(STAMPS[comparison.grain]) for start in (comparison.first, comparison.last))
    yield f"Compared: {comparison.transactions:,} transactions, {comparison.labelled:,} of them labelled"
    yield f"Windows: {comparison.windows:,} by the {comparison.grain}, from {first} to {last} UTC"
    sides = (comparison.ours, comparison.theirs)
    if any(side.left_out for side in sides):
        yield "Transactions left out: " + ", ".join(f"{side.left_out:,} of {side.prefix}" for side in sides)
    if reasons := [f"{count:,} {_REASONS[why]}" for why, count in comparison.windows_left_out.items()]:
        yield "Windows left out: " + ", ".join(reasons)


def _gains(comparison: Comparison) -> Iterator[str]:
    yield f"Gain of {comparison.ours.prefix} over {comparison.theirs.prefix}, in {comparison.currency}"
    doubt = (
        f"95% interval {span(comparison.interval)}"
        if comparison.interval
        else "too few windows for an interval"
    )
    gain = f"{comparison.gain:,.2f} ({doubt})" if comparison.labelled else "there are none yet"
    yield f"  On labelled transactions: {gain}"
    yield f"  On all, as observed so far: {span(comparison.observed_gain)}"
