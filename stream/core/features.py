"""The features that we derive from raw payments. docs/features.md defines each in words."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from schemas.manifest import Feature
from schemas.transaction import COORDINATES
from stream.core.batch import Batch, Column, Floats, Mask
from stream.core.history import History
from stream.core.past import HORIZON, Past

_EARTH_KM = 6371.0088
_HOUR, _DAY = 3600, 86_400
_CHUNK = 4096  # rows whose past fits in the processor's cache


class Derived(NamedTuple):
    needs: tuple[str, ...]  # the fields without which it is always missing
    decimals: int
    compute: Callable[[Past], Floats]


def _kilometres(here: Column, there: Column) -> Floats:
    (lat1, lon1), (lat2, lon2) = np.radians(here.T, dtype=np.float64), np.radians(there.T, dtype=np.float64)
    chord = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    figure: Floats = 2 * _EARTH_KM * np.arcsin(np.sqrt(np.minimum(chord, 1)))
    return figure


def _from_last(past: Past) -> Floats:
    return _kilometres(past.place["point"], past.last_place["point"])


def _same_merchant(past: Past) -> Floats:
    this, last = past.place["merchant"], past.last_place["merchant"]
    return np.where((this > 0) & (last > 0), this == last, np.nan)


def _ratio_to_median(past: Past) -> Floats:
    return past.transactions["@worth"] / np.maximum(past.median, 0.01)


def _mean(past: Past, among: Mask) -> Floats:
    count = past.count(among)
    return past.total(among) / np.where(count > 0, count, np.nan)


def _speed(past: Past) -> Floats:
    """Clocks and batching blur short gaps, so none counts as under a minute."""
    return _from_last(past) * _HOUR / np.maximum(past.back(past.age, 1), 60)


def _recent_nights(past: Past) -> Mask:
    hours = (past.second_of_day + (HORIZON + _DAY + 2 * _HOUR) - past.age) // _HOUR  # from 22:00
    marked: Mask = (hours - hours // 24 * 24 < 6) & (past.age < 2 * _DAY)
    return marked


def _within(span: int, name: str) -> dict[str, Derived]:
    return {
        f"count_{name}": Derived(_CARD, 0, lambda past: past.count(past.age < span)),
        f"sum_{name}": Derived(_SPEND, 2, lambda past: past.total(past.age < span)),
        f"mean_{name}": Derived(_SPEND, 2, lambda past: _mean(past, past.age < span)),
    }


_CARD = ("card_id", "time")
_SPEND = (*_CARD, "amount")
_POINT = ("latitude", "longitude")

DERIVED: dict[str, Derived] = {
    "distance_from_home": Derived(COORDINATES, 3, lambda past: _kilometres(past.place["point"], past.home)),
    "distance_from_last_transaction": Derived(("card_id", *_POINT), 3, _from_last),
    "ratio_to_median_purchase_price": Derived(("card_id", "amount"), 6, _ratio_to_median),
    "repeat_retailer": Derived(("card_id", "merchant_id"), 0, _same_merchant),
    "history_length": Derived(_CARD, 0, lambda past: past.length),
    "hour": Derived(("time",), 0, lambda past: np.floor(past.second_of_day / _HOUR)),
    "last_hour": Derived(
        _CARD, 0, lambda past: (past.second_of_day - past.back(past.age, 1)) % _DAY // _HOUR
    ),
    "seconds_since_last": Derived(_CARD, 0, lambda past: past.back(past.age, 1)),
    "seconds_since_third_last": Derived(_CARD, 0, lambda past: past.back(past.age, 3)),
    "travel_speed": Derived((*_CARD, *_POINT), 1, _speed),
    "last_amount": Derived(_SPEND, 2, lambda past: past.back(past.amounts, 1)),
    "second_last_amount": Derived(_SPEND, 2, lambda past: past.back(past.amounts, 2)),
    "third_last_amount": Derived(_SPEND, 2, lambda past: past.back(past.amounts, 3)),
    **_within(_HOUR, "1h"),
    **_within(_DAY, "24h"),
    **_within(7 * _DAY, "7d"),
    "max_48h": Derived(_SPEND, 2, lambda past: past.largest(past.age < 2 * _DAY)),
    "night_count_48h": Derived(_CARD, 0, lambda past: past.count(_recent_nights(past))),
    "night_sum_48h": Derived(_SPEND, 2, lambda past: past.total(_recent_nights(past))),
}


def derivable(fields: Iterable[str]) -> list[str]:
    """The features that transactions with these fields allow."""
    present = set(fields)
    return [name for name, feature in DERIVED.items() if present.issuperset(feature.needs)]


def derive(transactions: Batch, features: Sequence[Feature], history: History, now: int) -> None:
    """Fill in each derived feature where the producer sent none, and add the transactions to the history."""
    wanted = {feature.name: DERIVED[feature.name] for feature in features if feature.derived}
    if not wanted:
        return
    zone = next(feature.time_zone for feature in features if feature.derived)
    for chunk in transactions.slices(_CHUNK):
        past = history.observe(chunk, now)
        past.zone = zone
        for name, feature in wanted.items():
            np.copyto(chunk[name], feature.compute(past).round(feature.decimals), where=np.isnan(chunk[name]))
