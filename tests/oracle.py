"""The slow, obvious twin of the core: one row at a time, in exact fractions, at the default costs."""

from collections import Counter, defaultdict
from datetime import datetime
from fractions import Fraction

SECONDS = {"minute": 60, "hour": 3600, "day": 86_400}
KEPT = {"minute": 1440, "hour": 2160, "day": 10**6}
COUNTS = ("transactions", "alerts", "permits", "duplicates")
OUTCOMES = ("alert_fraud", "alert_genuine", "permit_fraud", "permit_genuine")


def pays(decision, fraud, amount):
    if decision == "alert":
        return -30 if fraud else -35
    return Fraction(str(amount)) * (Fraction(-7, 10) if fraud else Fraction(2, 10))


def decide(probability, amount):
    if amount < 0:
        return "permit"
    p = Fraction(float(probability))
    alert, permit = (
        p * pays(each, True, amount) + (1 - p) * pays(each, False, amount) for each in ("alert", "permit")
    )
    return "alert" if alert >= permit or p >= Fraction(9, 10) else "permit"


def books(transactions, labels=()):
    """Decisions by (card, id), and the figures. Each transaction has a `probability`, and seconds."""
    verdicts = {}
    rank = {None: 0, False: 1, True: 2}
    for label in sorted(labels, key=lambda label: (label["labeled_at"], rank[label["fraud"]])):
        verdicts[label.get("card_id"), label["transaction_id"]] = label["fraud"]

    decisions, total = {}, Counter()
    windows = {grain: defaultdict(Counter) for grain in SECONDS}
    for row in transactions:
        key, amount, entry = (row.get("card_id"), row["transaction_id"]), row.get("amount", 80), Counter()
        if key in decisions:
            entry["duplicates"] = 1
        else:
            decision = decisions[key] = decide(row["probability"], amount)
            entry["transactions"] = entry[decision + "s"] = 1
            fraud = verdicts.get(key, row.get("fraud"))
            if fraud is not None and amount >= 0:
                entry[f"{decision}_{'fraud' if fraud else 'genuine'}"] = 1
                entry["profit"] = pays(decision, fraud, amount)
                entry["approve_all_profit"] = pays("permit", fraud, amount)
        total.update(entry)
        for grain, seconds in SECONDS.items():
            windows[grain][int(row["time"]) // seconds * seconds].update(entry)

    newest = {grain: sorted(rows.items())[-KEPT[grain] :] for grain, rows in windows.items()}
    by_grain = {grain: [(start, _flat(row)) for start, row in rows] for grain, rows in newest.items()}
    return decisions, {"total": _flat(total), **by_grain}


def as_the_oracle_has_it(report):
    """From `report --json`."""

    def flat(figures):
        return _flat(figures | figures["confusion"])

    return {"total": flat(report)} | {
        grain: [(int(datetime.fromisoformat(row["start"]).timestamp()), flat(row)) for row in rows]
        for grain, rows in report["windows"].items()
    }


def _flat(figures):
    money = {name: float(figures[name]) for name in ("profit", "approve_all_profit")}
    return {name: figures[name] for name in (*COUNTS, *OUTCOMES)} | money
