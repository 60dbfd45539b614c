"""The rows that were learned from."""

from model_build.examples import Examples, LeftOut
from model_build.kinds.catalogue import Setting
from ops.html.page import Prose, Section

FIXED_RULE = (
    "If this is the papers' data set, or generated, a fixed rule made its labels: "
    "a near-perfect score says little about real fraud."
)
_GAPS = "Trees learn which way a gap goes; other kinds see the median, and a flag that marks the gap."


def data_section(examples: Examples, left_out: LeftOut) -> Section:
    features = examples.features
    texts = [
        f"{len(examples):,} labelled payments, {examples.fraud.sum():,} of them fraud.",
        f"Features: {', '.join(each.name for each in features if not each.derived) or 'none as given'}.",
    ]
    if derived := [feature.name for feature in features if feature.derived]:
        texts.append(f"Derived from raw payments, here and in the worker: {', '.join(derived)}.")
    if gappy := [
        each.name for each in features if each.gaps and each.kind != "category" and not each.derived
    ]:
        texts.append(f"With gaps: {', '.join(gappy)}. {_GAPS}")
    return Section("The data", [*map(Prose, texts), *left_out_notes(left_out)])


def left_out_notes(left_out: LeftOut) -> list[Prose]:
    counts = ", ".join(f"{count:,} {reason}" for reason, count in left_out.counts.items() if count)
    return [Prose(text) for text in (counts and f"Rows left out: {counts}.", *left_out.notes) if text]


def setting_text(setting: Setting) -> str:
    return " ".join(f"{name}={value:g}" for name, value in setting.items())
