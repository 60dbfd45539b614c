"""The slow, obvious twin of the derived features, as docs/features.md defines them."""

from collections import defaultdict
from math import asin, cos, radians, sin, sqrt
from statistics import mean, median

HOUR, DAY = 3600, 86_400


def kilometres(here, there):
    if here is None or there is None:
        return None
    (lat1, lon1), (lat2, lon2) = map(radians, here), map(radians, there)
    return 12_742.0176 * asin(
        sqrt(sin((lat2 - lat1) / 2) ** 2 + cos(lat1) * cos(lat2) * sin((lon2 - lon1) / 2) ** 2)
    )


def point(row, prefix=""):
    found = row.get(f"{prefix}latitude"), row.get(f"{prefix}longitude")
    return None if None in found else found


def features(payments):
    """For each of these distinct payments, in their order of arrival. Times are whole seconds."""
    arrived, homes = defaultdict(list), {}
    for row in payments:
        card = row.get("card_id") if row["amount"] >= 0 else None
        home = point(row, "home_") or homes.get(card)
        yield _of(row, arrived[card][-32:], home)
        if card:
            arrived[card].append(row)
            homes[card] = home


def _of(row, kept, home):
    now = row["time"]
    past = sorted(
        (each for each in kept if 0 <= now - each["time"] <= 180 * DAY), key=lambda each: each["time"]
    )
    found = {
        "distance_from_home": kilometres(point(row), home),
        "history_length": len(past),
        "hour": now % DAY // HOUR,
    }
    if not past:
        return found

    def amounts(span, hours=range(24)):
        return [
            each["amount"]
            for each in past
            if now - each["time"] < span and each["time"] % DAY // HOUR in hours
        ]

    last, nights = past[-1], amounts(2 * DAY, (22, 23, 0, 1, 2, 3))
    placed = last if any(last is each for each in kept[-4:]) else {}
    distance = kilometres(point(row), point(placed))
    merchants = row.get("merchant_id"), placed.get("merchant_id")
    for name, span in {"1h": HOUR, "24h": DAY, "7d": 7 * DAY}.items():
        within = amounts(span)
        found |= {
            f"count_{name}": len(within),
            f"sum_{name}": sum(within),
            f"mean_{name}": mean(within) if within else None,
        }
    found |= dict(
        zip(
            ("last_amount", "second_last_amount", "third_last_amount"),
            (each["amount"] for each in past[::-1]),
            strict=False,
        )
    )
    return found | {
        "distance_from_last_transaction": distance,
        "ratio_to_median_purchase_price": row["amount"] / max(median(each["amount"] for each in past), 0.01),
        "repeat_retailer": None if None in merchants else float(merchants[0] == merchants[1]),
        "last_hour": last["time"] % DAY // HOUR,
        "seconds_since_last": now - last["time"],
        "seconds_since_third_last": now - past[-3]["time"] if len(past) > 2 else None,
        "travel_speed": None if distance is None else distance * HOUR / max(now - last["time"], 60),
        "max_48h": max(amounts(2 * DAY), default=0),
        "night_count_48h": len(nights),
        "night_sum_48h": sum(nights),
    }
