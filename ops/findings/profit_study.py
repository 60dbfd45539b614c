"""The profit paper's tables, with its figures beside ours."""

import numpy as np
from matplotlib.axes import Axes

from model_build.studies import published
from model_build.studies.exploration import CENTRES
from model_build.studies.profit import FOLDS, ProfitStudy
from model_build.studies.source import is_the_papers
from ops.findings.data import FIXED_RULE, setting_text
from ops.findings.paper import Paper
from ops.findings.tree import tree_drawings
from ops.html.charts import INK, chart, short_numbers
from ops.html.page import Chart, Prose, Section, Table
from schemas.costs import Costs

_DIFFERENCES = (
    "The sample and the folds are another random draw, which moves every figure; try another --seed.",
    "The models are scikit-learn's. All but the trees see standardised features; the SVM's probability is a "
    "sigmoid fitted over three folds; and interactions are among the twelve strongest inputs at most.",
    "The values that are searched are ours, and forests other than the paper's have 100 trees, to save time.",
    "As in the paper, nothing is calibrated or weighted, and every payment has the average amount. On real "
    "traffic such a model overstates fraud: use `fraudgate train` for one to deploy.",
    FIXED_RULE,
)


def profit_sections(study: ProfitStudy, costs: Costs) -> list[Section]:
    paper = Paper(is_the_papers(study.test) and costs == Costs())
    return [
        _summary(study, paper),
        _clusters(study, paper),
        _searches(study),
        _models(study, paper),
        _tree(study, paper),
        _test(study, paper),
        paper.differences(_DIFFERENCES),
    ]


def _summary(study: ProfitStudy, paper: Paper) -> Section:
    rows = [
        [name, *map(_short, figures), f"{correlation:z.3f}"]
        for name, *figures, correlation in study.summaries
    ]
    header = ["Feature", "Mean", "SD", "Min", "Median", "Max", "With\nfraud"]
    text = "The last column is the correlation." + paper.says(
        f"The paper has {published.ROWS:,} rows, {published.FRAUDS:,} of them fraud."
    )
    return Section("Summary and correlations", [Prose(text), Table(header, rows)])


def _short(figure: float) -> str:
    return f"{figure:z,.0f}" if abs(figure) >= 100 else f"{figure:z.2f}"


def _clusters(study: ProfitStudy, paper: Paper) -> Section:
    rows = [
        [
            each.marked_by,
            _short(each.mean),
            f"{each.rows:,}",
            f"{each.fraud_share:.1%}",
            f"{each.balanced_share:.1%}",
            published.CLUSTER_FRAUD.get(each.marked_by, ""),
        ]
        for each in study.clusters
    ]
    text = (
        f"k-means with {CENTRES} centres, on standardised features and without the label. "
        "Balanced is the share of fraud if half of all rows were fraud, as in the paper's sample."
    )
    return Section(
        "Clusters", [Prose(text), paper.table(["Marked by", "Its mean", "Rows", "Fraud", "Balanced"], rows)]
    )


def _searches(study: ProfitStudy) -> Section:
    rows = []
    for kind, outcome in study.outcomes.items():
        best = max(outcome.tried, key=lambda each: each.mean_profit)
        for each in outcome.tried if len(outcome.tried) > 1 else ():
            marks = [
                mark for mark, marked in (("paper's", outcome.tried[0]), ("best", best)) if each is marked
            ]
            rows.append(
                [f"{kind} {setting_text(each.setting)}", f"{each.mean_profit:,.0f}", ", ".join(marks)]
            )
    text = (
        f"A half-fraud sample gives {len(study.fitting):,} rows to fit and {len(study.test):,} to test. "
        f"Profit is the mean over {FOLDS} folds of the first."
    )
    return Section("Searches for settings", [Prose(text), Table(["Model", "Profit", ""], rows)])


def _models(study: ProfitStudy, paper: Paper) -> Section:
    rows = [
        [
            kind,
            f"{each.tried[0].mean_profit:,.0f}",
            f"{each.tried[0].deviation:,.0f}",
            f"{each.test.money.profit.value:,.0f}",
            f"{published.TEST_PROFIT:,}" * (kind == published.WINNER),
        ]
        for kind, each in study.outcomes.items()
    ]
    weights = study.outcomes["lasso"].fitted[-1].coef_
    text = (
        f"Each with the paper's setting. The {study.winner} wins on the folds, and LASSO keeps "
        f"{np.count_nonzero(weights)} of {weights.size} inputs."
    ) + paper.says(f"In the paper the {published.WINNER} wins, and LASSO keeps all {published.LASSO_KEEPS}.")
    table = paper.table(["Model", "Mean of folds", "SD", "Test"], rows)
    return Section("Six models", [Prose(text), table, _folds_chart(study)])


def _folds_chart(study: ProfitStudy) -> Chart:
    _, means, deviations = zip(*(each.tried[0] for each in study.outcomes.values()), strict=True)

    def draw(axes: Axes) -> None:
        axes.errorbar(means, list(study.outcomes), xerr=deviations, fmt="o", ecolor=INK, elinewidth=1)
        axes.set(xlabel="Profit of a fold", ylim=(len(means) - 0.5, -0.5))
        axes.xaxis.set_major_formatter(short_numbers())

    return chart(
        "Profit by model", "The mean over the folds, and one standard deviation.", draw, 2.4, wide=True
    )


def _tree(study: ProfitStudy, paper: Paper) -> Section:
    fitted, names = study.outcomes["tree"].fitted[-1], [feature.name for feature in study.test.features]
    first = paper.says(f"The paper's first split is on {published.FIRST_SPLIT}.")
    return Section(
        "The tree", [Prose(f"It has {fitted.get_n_leaves()} leaves.{first}"), *tree_drawings(fitted, names)]
    )


def _test(study: ProfitStudy, paper: Paper) -> Section:
    money = study.outcomes[published.WINNER].test.money
    saved = f"{money.saving.value / -money.approve_all:.2%}" if money.approve_all < 0 else "no loss"
    rows = [
        ["The forest", f"{money.profit.value:,.0f}", f"{published.TEST_PROFIT:,}"],
        ["Approving everything", f"{money.approve_all:,.0f}", f"{published.APPROVE_ALL:,}"],
        ["A perfect model", f"{money.perfect:,.0f}", f"{published.PERFECT:,}"],
        ["Loss that the forest saves", saved, f"{published.LOSS_SAVED:.2%}"],
    ]
    return Section("Test profit", [paper.table(["", "Ours"], rows)])
