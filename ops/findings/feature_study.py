"""The network paper's tables, with its figures beside ours."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from model_build.examples import Examples
from model_build.kinds.network import BATCH, EPOCHS
from model_build.studies import published
from model_build.studies.features import FeatureSet, FeatureStudy
from model_build.studies.source import is_the_papers
from ops.findings.data import FIXED_RULE
from ops.findings.paper import Paper
from ops.html.charts import chart
from ops.html.page import Chart, Prose, Section, Table

_DIFFERENCES = (
    f"An epoch is one step for every {BATCH:,} rows, so on fewer rows than the paper's million, "
    f"{EPOCHS} epochs train the network less.",
    "Features are standardised, for the network and for SMOTE. A synthetic row's flags are rounded.",
    "SMOTE steps towards a neighbour, as it is defined to. The paper's formula steps away.",
    "Oversampling before the split puts near-copies of test rows into training, and makes much of the test "
    "set synthetic. Every figure here shares that flaw, except those with SMOTE after the split.",
    FIXED_RULE,
)


def feature_sections(study: FeatureStudy, examples: Examples) -> list[Section]:
    paper = Paper(is_the_papers(examples))
    flags = [_flags(study, paper)] if study.flags else []
    return [
        _dropout(study, paper),
        _epochs(study),
        _natural(study),
        *_feature_sets(study, paper),
        *flags,
        paper.differences(_DIFFERENCES),
    ]


def _dropout(study: FeatureStudy, paper: Paper) -> Section:
    on, off = study.with_dropout[-1], study.without_dropout[-1]
    rows = [
        ["Accuracy", f"{on.accuracy:.2%}", published.ACCURACY],
        ["Accuracy without dropout", f"{off.accuracy:.2%}", published.ACCURACY_WITHOUT_DROPOUT],
        ["Loss", f"{on.loss:.5f}", published.LOSS],
        ["Loss without dropout", f"{off.loss:.5f}", published.LOSS_WITHOUT_DROPOUT],
    ]
    text = f"SMOTE makes {study.rows:,} rows, half of them fraud. 70% are fitted on, and the rest are tested."
    return Section("The network", [Prose(text), paper.table(["", "Ours"], rows)])


def _epochs(study: FeatureStudy) -> Section:
    rows = [
        [str(number), f"{on.accuracy:.2%}", f"{on.loss:.5f}", f"{off.accuracy:.2%}", f"{off.loss:.5f}"]
        for number, (on, off) in enumerate(zip(study.with_dropout, study.without_dropout, strict=True), 1)
        if number in (1, 2) or number % 5 == 0
    ]
    table = Table(["Epoch", "Accuracy", "Loss", "Accuracy without dropout", "Loss"], rows)
    return Section("By epoch", [_curve(study, "accuracy"), _curve(study, "loss"), table])


def _curve(study: FeatureStudy, figure: str) -> Chart:
    def draw(axes: Axes) -> None:
        for label, epochs in (("With dropout", study.with_dropout), ("Without", study.without_dropout)):
            axes.plot(range(1, EPOCHS + 1), [getattr(epoch, figure) for epoch in epochs], label=label)
        axes.set(xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if figure == "accuracy":
            axes.yaxis.set_major_formatter(PercentFormatter(1))

    return chart(figure.title(), "On the test rows, after each epoch.", draw)


def _natural(study: FeatureStudy) -> Section:
    titles = ("Accuracy", "Accuracy of approving everything", "Frauds caught", "Alerts that are fraud")
    rows = [[title, f"{figure:.2%}"] for title, figure in zip(titles, study.natural, strict=True)]
    text = "The test rows are all real, at their natural rate of fraud. The paper has no such figure."
    return Section("With SMOTE after the split", [Prose(text), Table(["", "Ours"], rows)])


def _feature_sets(study: FeatureStudy, paper: Paper) -> Iterator[Section]:
    def row(names: FeatureSet, by_absence: bool) -> list[str]:
        shown = ", ".join(name for name in study.ranking if (name in names) != by_absence)
        return [shown, f"{study.accuracy[names]:.2%}", published.ACCURACY_BY_FEATURES.get(names, "")]

    for title, sets in study.tables.items():
        by_absence = title.startswith("Without")
        header = ["Without" if by_absence else "Features", "Accuracy"]
        yield Section(title, [paper.table(header, [row(names, by_absence) for names in sets])])


def _flags(study: FeatureStudy, paper: Paper) -> Section:
    rows = [
        [f"{name} = {value}", f"{share:.1%}", published.FRAUD_BY_FLAG.get((name, value), "")]
        for name, value, share in study.flags
    ]
    return Section("Share of fraud by flag, after SMOTE", [paper.table(["Flag", "Fraud"], rows)])
