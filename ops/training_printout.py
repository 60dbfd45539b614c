"""What `train` found, as a person reads it."""

from rich.table import Column, Table

from model_build.evaluation import Estimate, Evaluation
from model_build.examples import Examples, LeftOut
from model_build.selection import Trial
from model_build.training import Trained
from ops.printout import table
from ops.terminal import notes, results

COMPARISON = ("Kind", "Setting", "Fits on", "Saved", "95% interval", "µs a row", "")


def print_examples(examples: Examples, left_out: LeftOut) -> None:
    names = ", ".join(
        feature.name + " (has gaps)" * (feature.gaps and not feature.categories)
        for feature in examples.features
    )
    results.print(f"{len(examples):,} labelled payments, {examples.fraud.sum():,} of them fraud")
    results.print(f"Features: {names}")
    print_left_out(left_out)


def print_left_out(left_out: LeftOut) -> None:
    if counts := +left_out.counts:
        results.print("Rows left out: " + ", ".join(f"{count:,} {why}" for why, count in counts.items()))
    for row in left_out.bad_rows:
        notes.print(f"Skipped {row}")


def print_training(trained: Trained, examples: Examples) -> None:
    results.print(f"\n{comparison_title(trained)}", style="bold")
    rows = table(*COMPARISON)
    for row in comparison_rows(trained, examples):
        rows.add_row(*row, style="bold" if row[-1] == "wins" else None)
    results.print(rows)
    results.print(test_title(trained), style="bold")
    results.print(_money(trained.evaluation))
    results.print(f"\nAgainst scikit-learn, {trained.agreement}.")


def comparison_title(trained: Trained) -> str:
    how = "by time" if trained.test.timed else "stratified"
    currency = trained.evaluation.costs.currency
    return f"{currency} saved over approving everything, on {trained.folds} held-out folds ({how})"


def test_title(trained: Trained) -> str:
    test, winner = trained.test, trained.tied[0]
    which = "The latest" if test.timed else "A test part of"
    return (
        f"{which} {len(test):,} payments ({test.fraud.sum():,} fraud), which no choice has seen: "
        f"{winner.candidate.kind.name}, {winner.calibration.method} calibration"
    )


def comparison_rows(trained: Trained, examples: Examples) -> list[list[str]]:
    verdicts = {trial.candidate.kind.name: "ties" for trial in trained.tied}
    verdicts[trained.tied[0].candidate.kind.name] = "wins"
    return [
        [*_cells(trial, examples), verdicts.get(trial.candidate.kind.name, "")] for trial in trained.trials
    ]


def _cells(trial: Trial, examples: Examples) -> list[str]:
    candidate, saving = trial.candidate, trial.evaluation.money.saving
    fitted_on = round(candidate.shares[examples.fraud.astype(int)].sum())
    return [
        candidate.kind.name,
        " ".join(f"{name}={value}" for name, value in candidate.setting.items()),
        "all" if fitted_on == len(examples) else f"{fitted_on:,}",
        f"{saving.value:,.0f}",
        _interval(saving),
        f"{trial.seconds_a_row * 1e6:.2f}",
    ]


def _interval(estimate: Estimate) -> str:
    return f"{estimate.low:,.0f} to {estimate.high:,.0f}"


def _money(evaluation: Evaluation) -> Table:
    money, tally = evaluation.money, evaluation.tally(evaluation.alert)
    rows = Table.grid(Column(), Column(justify="right"), Column(), padding=(0, 2))

    def add(title: str, figure: Estimate, style: str | None = None) -> None:
        rows.add_row(title, f"{figure.value:,.2f}", f"({_interval(figure)})", style=style)

    add("Profit", money.profit)
    rows.add_row("Approving everything", f"{money.approve_all:,.2f}")
    add("Saved", money.saving, "bold green" if money.saving.value > 0 else "bold red")
    if money.comparison:
        add("Saved over current decisions", money.comparison.gain)
    if money.share_of_perfect is not None:
        rows.add_row("Of a perfect model's saving", f"{money.share_of_perfect:.2%}")
    rows.add_row(
        "Frauds alerted on", f"{tally.alert_fraud:,.0f}", f"of {tally.alert_fraud + tally.permit_fraud:,.0f}"
    )
    rows.add_row(
        "Genuine alerted on",
        f"{tally.alert_genuine:,.0f}",
        f"of {tally.alert_genuine + tally.permit_genuine:,.0f}",
    )
    return rows
