"""The standard sections of a report on a model. Money comes first."""

from collections.abc import Iterator, Mapping

import numpy as np

from model_build import curves
from model_build.evaluation import Estimate, Evaluation, Tally
from ops.html import plots
from ops.html.page import Chart, Headline, Prose, Section, Table
from schemas.costs import Costs, Payoff


def evaluation_sections(
    evaluation: Evaluation, importance: Mapping[str, Estimate] | None = None
) -> list[Section]:
    """`importance` is by feature name, from `curves.importance`. With no labels, what needs none is shown."""
    daily, labelled = curves.alerts_a_day(evaluation), bool(evaluation.labelled.any())
    workload = [plots.alerts_a_day(daily, labelled)] if daily else []
    if not labelled:
        charts = Section("Alerts", [plots.probabilities(evaluation), *workload])
        return [_expectation(evaluation), charts, _costs(evaluation.costs)]
    totals = curves.profit_over_time(evaluation)
    course = [Section("Over time", [plots.profit_over_time(evaluation, totals), *workload])] if totals else []
    model = Section("The model", list(_model_charts(evaluation, importance)))
    return [_money(evaluation), _decisions(evaluation), *course, model, _costs(evaluation.costs)]


def _money(evaluation: Evaluation) -> Section:
    money, currency = evaluation.money, evaluation.costs.currency
    headlines = [_gain("Against approving everything", money.saving, currency)]
    if money.comparison:
        headlines.append(_gain("Against current decisions", money.comparison.gain, currency))
    if money.share_of_perfect is not None:
        most = f"A perfect model saves {_sum(money.perfect - money.approve_all)} {currency}"
        headlines.append(Headline("Share of a perfect model's saving", f"{money.share_of_perfect:.1%}", most))
    weighted = "" if evaluation.weight is None else f", weighted to stand for {evaluation.counted.sum():,.0f}"
    text = (
        f"On {evaluation.labelled.sum():,} labelled transactions{_period(evaluation)}{weighted}, "
        "the model's profit is "
        f"{_sum(money.profit.value)} {currency} ({_interval(money.profit)}). Approving everything gives "
        f"{_sum(money.approve_all)} {currency}. Intervals come from resampling {money.resampled}."
    )
    if money.cap:
        text += (
            f" Alerting on every payment that is {evaluation.costs.max_threshold:.0%} likely to be fraud, "
            f"however small, {'earned' if money.cap > 0 else 'cost'} {_sum(abs(money.cap))} {currency}."
        )
    return Section("Money", [*headlines, Prose(text)])


def _expectation(evaluation: Evaluation) -> Section:
    saving = f"{_sum(evaluation.expected_saving, '+')} {evaluation.costs.currency}"
    alerts, payments = evaluation.weights @ evaluation.alert, evaluation.weights.sum()
    text = (
        "These transactions have no labels, so the saving is the model's own forecast, and holds only if "
        "its probabilities do. Add a fraud column, or a file of labels, to measure it."
    )
    headlines = [
        Headline("Expected against approving everything", saving, "A forecast, not a measurement"),
        Headline("Alerts", f"{alerts:,.0f}", f"{alerts / payments:.2%} of {payments:,.0f} transactions"),
    ]
    return Section("Money", [*headlines, Prose(text)])


def _decisions(evaluation: Evaluation) -> Section:
    currency = evaluation.costs.currency
    tallies = {
        "This model": evaluation.tally(evaluation.alert),
        "Approving everything": evaluation.tally(False),
        "A perfect model": evaluation.tally(evaluation.best_alerts),
    }
    more: list[Prose | Table] = [
        Prose("A perfect model knows every label, and permits fraud too small to stop.")
    ]
    if comparison := evaluation.money.comparison:
        both = {"This model": comparison.model, "Current decisions": comparison.current}
        if comparison.transactions == evaluation.labelled.sum():
            tallies = both | tallies
        else:
            part = f"On the {comparison.transactions:,} labelled transactions that have a current decision:"
            more += [Prose(part), _tallies(both, currency)]
    return Section("Decisions", [_tallies(tallies, currency), *more])


def _tallies(tallies: Mapping[str, Tally], currency: str) -> Table:
    each = tallies.values()
    counts = ("Alerts on fraud", "Alerts on genuine", "Fraud permitted", "Genuine permitted")
    rows = [
        [f"Profit ({currency})", *(_sum(tally.profit) for tally in each)],
        *([name, *(f"{tally[place]:,.0f}" for tally in each)] for place, name in enumerate(counts)),
        ["Frauds caught", *(_share(tally.recall) for tally in each)],
        ["Alerts that are fraud", *(_share(tally.precision) for tally in each)],
    ]
    return Table(["", *tallies], rows)


def _model_charts(evaluation: Evaluation, importance: Mapping[str, Estimate] | None) -> Iterator[Chart]:
    yield plots.profit_by_threshold(evaluation)
    if (evaluation.is_fraud & evaluation.labelled).any():
        yield plots.precision_recall(evaluation)
    yield plots.calibration(evaluation)
    if importance:
        yield plots.importance(importance, evaluation.costs.currency)


def _costs(costs: Costs) -> Section:
    def pays(payoff: Payoff) -> str:
        fixed = f"{payoff.fixed:+,.10g} {costs.currency}" if payoff.fixed else ""
        share = f"{100 * payoff.share:+g}% of amount" if payoff.share else ""
        return f"{fixed} {share}".strip().replace("-", "\N{MINUS SIGN}") or "nothing"

    rows = [
        ["Permit", pays(costs.permit_genuine), pays(costs.permit_fraud)],
        ["Alert", pays(costs.alert_genuine), pays(costs.alert_fraud)],
    ]
    text = (
        "All money on this page follows from these costs. A payment gets an alert when that is expected to "
        f"pay more, or from a probability of {costs.max_threshold:g}. Refunds count for nothing. "
        f"Where the data has no amounts, each is taken as {costs.average_amount:,.10g} {costs.currency}."
    )
    return Section(
        "What each outcome pays", [Table(["Decision", "If genuine", "If fraud"], rows), Prose(text)]
    )


def _period(evaluation: Evaluation) -> str:
    if evaluation.time is None:
        return ""
    first, last = np.array([evaluation.time.min(), evaluation.time.max()], "datetime64[us]").tolist()
    return f" from {first:%Y-%m-%d} to {last:%Y-%m-%d}"


def _gain(label: str, gain: Estimate, currency: str) -> Headline:
    """Coloured only where the interval leaves no doubt of the sign."""
    good = True if gain.low > 0 else False if gain.high < 0 else None
    return Headline(label, f"{_sum(gain.value, '+')} {currency}", _interval(gain), good)


def _interval(figure: Estimate) -> str:
    return f"95% interval {_sum(figure.low)} to {_sum(figure.high)}"


def _sum(money: float, sign: str = "") -> str:
    return f"{money:{sign}z,.0f}".replace("-", "\N{MINUS SIGN}")


def _share(share: float | None) -> str:
    return "\N{EN DASH}" if share is None else f"{share:.1%}"
