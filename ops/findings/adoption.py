"""What `import` found."""

from model_build.adoption import Adopted
from ops.findings.data import left_out_notes
from ops.html.page import Prose, Section


def adoption_section(adopted: Adopted) -> Section:
    gappy = ", ".join(feature.name for feature in adopted.features if feature.gaps) or "none"
    blocks = [
        Prose(f"It agrees with its original: {adopted.agreement}."),
        Prose(f"Features that may have gaps: {gappy}."),
    ]
    if adopted.calibrated is None:
        text = "Its probabilities are unchanged. If it was trained on resampled rows, add --calibrate."
        return Section("The model", [*blocks, Prose(text)])
    calibration, before, after, left_out = adopted.calibrated
    text = (
        f"Calibrated ({calibration.method}) on {len(after.worth):,} payments, it saves "
        f"{after.money.saving.value:,.2f} {after.costs.currency} over approving everything; "
        f"it saved {before.money.saving.value:,.2f} before."
    )
    return Section("The model", [*blocks, Prose(text), *left_out_notes(left_out)])
