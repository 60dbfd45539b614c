"""From a ledger's integers to the report that users see."""

from datetime import UTC, datetime
from typing import Any

from schemas.costs import Costs
from schemas.report import Confusion, LabelCounts, Provisional, Redriven, Report
from stream.core.batch import SECOND
from stream.core.ledger import GRAINS, Ledger, Row
from stream.core.policy import MONEY_UNIT

_COUNTS = ("alerts", "permits", "refunds", "duplicates", "dead_letters")
_MONEY = ("profit", "approve_all_profit", "expected_profit")


def is_mature(end: int, complete_through: int | None, costs: Costs) -> bool:
    """Whether every payment before `end` is past its dispute period, with all labels in.

    The calendar alone says nothing: if the label feed were dead, every old day would look free of fraud.
    """
    return complete_through is not None and end + costs.dispute_days * 86_400 * SECOND <= complete_through


def report(ledger: Ledger, costs: Costs) -> Report:
    through = ledger.marks.complete_through
    windows = {
        name: [
            {
                "start": datetime.fromtimestamp(start, UTC),
                **_figures(row),
                "mature": _range(row)
                if is_mature((start + GRAINS[name].seconds) * SECOND, through, costs)
                else None,
            }
            for start, row in sorted(each.rows.items())
        ]
        for name, each in ledger.windows.items()
    }
    return Report.model_validate(
        _figures(ledger.total)
        | {
            "currency": costs.currency,
            "labels": {name: ledger.total[f"labels_{name}"] for name in LabelCounts.model_fields},
            "redriven": {name: ledger.total[f"redriven_{name}"] for name in Redriven.model_fields},
            "corrections": ledger.total["corrections"],
            "labels_complete_through": through and datetime.fromtimestamp(through / SECOND, UTC),
            "models": {name: _figures(row) for name, row in sorted(ledger.models.items())},
            "windows": windows,
        }
    )


def _figures(row: Row) -> dict[str, Any]:
    return {
        "transactions": row["alerts"] + row["permits"],
        **{name: row[name] for name in _COUNTS},
        **{name: row[name] / MONEY_UNIT for name in _MONEY},
        "confusion": {name: row[name] for name in Confusion.model_fields},
        "provisional": {name: row[f"provisional_{name}"] / MONEY_UNIT for name in Provisional.model_fields},
    }


def _range(row: Row) -> dict[str, float]:
    return {
        end: (row["provisional_permits"] + row[f"provisional_alerts_{end}"]) / MONEY_UNIT
        for end in ("low", "high")
    }
