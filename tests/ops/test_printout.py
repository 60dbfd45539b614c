import numpy as np
import pytest

from ops.printout import print_days, print_drift, print_report
from ops.terminal import results
from schemas.costs import Costs
from schemas.report import Drift
from stream.core.batch import SECOND
from stream.core.figures import report
from stream.core.ledger import Ledger
from stream.core.policy import MONEY_UNIT

DAY = 86_400 * SECOND
MONEY = {
    "profit": -56,
    "expected_profit": 15_000_000,
    "provisional_permits": 15_840_000,
    "provisional_alerts_low": -350,
    "provisional_alerts_high": -300,
}


@pytest.fixture
def printed(capsys, monkeypatch):
    monkeypatch.setattr(results, "_width", 80)
    return lambda: [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def two_days():
    """Each by another model, and labelled by a correction only."""
    ledger = Ledger()
    entries = {"permits": 990, "alerts": 10, "permit_fraud": 1} | {
        k: v * MONEY_UNIT for k, v in MONEY.items()
    }
    models = np.array([ledger.model_number("old"), ledger.model_number("new")])
    ledger.book(np.array([0, DAY]), {name: np.full(2, value) for name, value in entries.items()}, models)
    ledger.count(corrections=2)
    return ledger


def test_the_report_shows_corrections_each_model_and_the_profit_of_any_label(printed):
    print_report(report(two_days(), Costs()), "Live traffic")

    assert {
        "Corrections from the archive: 2",
        "Profit on labelled transactions -112.00 USD",
        "old 1,000 10 15,000,000.00 -56.00 -56.00",
        "new 1,000 10 15,000,000.00 -56.00 -56.00",
    } <= set(printed())


def test_each_day_has_its_three_figures_or_the_reason_why_it_is_not_mature(printed):
    ledger, so_far = two_days(), "15,839,650.00 to 15,839,700.00"
    print_days(report(ledger, Costs()), Costs())
    assert "A day matures once labels are complete 120 days past it; none are yet." in printed()

    ledger.declare_complete(121 * DAY)
    print_days(report(ledger, Costs()), Costs())
    lines = printed()
    assert f"Mature through 1970-01-01: {so_far} USD" in lines
    assert any(
        line.startswith("1970-01-02 15,000,000.00 15,839,650.00") and "not yet" in line for line in lines
    )
    assert "1970-05-02" in lines[-1]


def test_drift_names_what_moved_and_judges_nothing_on_too_few_rows(printed):
    shifts = {f"still{n}": 0.01 for n in range(9)} | {"moved": 0.5}
    drift = Drift(model="m", rows=900, scores=[], score_shift=0, features=shifts, drifted=["moved"])

    print_drift([drift], whole=False)
    assert {"moved 0.500 drifted", "score 0.000 no", "(5 more with --drift)"} <= set(printed())
    print_drift([drift.model_copy(update={"rows": 9})], whole=True)
    assert printed()[-1].startswith("Too few to judge")
