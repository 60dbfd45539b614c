"""What the terminal, the dashboard and a comparison all read from a report."""

from schemas.costs import Costs
from schemas.report import Figures, Range, Report


def observed(figures: Figures) -> Range:
    """The profit so far. It is a range while some alert has no label."""
    known = figures.provisional
    return Range(low=known.permits + known.alerts_low, high=known.permits + known.alerts_high)


def total(ranges: list[Range]) -> Range:
    return Range(
        low=round(sum(each.low for each in ranges), 4), high=round(sum(each.high for each in ranges), 4)
    )


def labelled(figures: Figures) -> int:
    return sum(count for _, count in figures.confusion)


def maturity(report: Report, costs: Costs) -> str:
    """Why a day may not be mature yet."""
    rule = f"A day matures once labels are complete {costs.dispute_days} days past it"
    if through := report.labels_complete_through:
        return f"{rule}; they are to {through:%Y-%m-%d}."
    return f"{rule}; none are yet."
