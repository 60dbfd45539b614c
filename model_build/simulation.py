"""Synthetic raw payments: cards with habits, and fraud that resembles what honest people also do.

Payments come in episodes, from one everyday purchase to a trip or a thief's afternoon. Time is a circle, so
an episode that runs past the last day goes on from the first, and every stretch is like any other.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

START = datetime(2026, 1, 1, tzinfo=UTC)
DAYS = 90
PAYMENTS_A_CARD = 200

Column = NDArray[Any]


@dataclass(frozen=True)
class _Episode:
    share: float  # of all payments
    payments: float  # on average
    minutes_apart: float
    spend: float  # times the card's usual amount
    # The rest are chances.
    online: float
    far: float
    favourite: float
    resalable: float
    odd_hour: float
    knows_pin: float = 1
    fraud: bool = False


# fmt: off
_EPISODES = {
    #                         share  payments apart spend online  far  favourite resalable odd hour
    "everyday":       _Episode(0.870,  1,      0,   1.0,  0.25,  0.02,  0.75,    0.05,     0.04),
    "trip":           _Episode(0.045,  8,    400,   1.4,  0.05,  1.00,  0.00,    0.10,     0.20),
    "spree":          _Episode(0.045,  4,     35,   1.7,  0.35,  0.08,  0.30,    0.45,     0.08),
    "large purchase": _Episode(0.020,  1,      0,   5.0,  0.50,  0.05,  0.15,    0.60,     0.06),
    "small top-ups":  _Episode(0.010,  3,      8,   0.1,  1.00,  0.05,  0.60,    0.20,     0.20),
    "stolen card":    _Episode(0.004,  6,     14,   3.5,  0.00,  0.45,  0.03,    0.70,     0.60, 0.1, True),
    "card testing":   _Episode(0.002,  7,      2,   0.06, 1.00,  0.75,  0.00,    0.30,     0.90, 0.0, True),
    "takeover":       _Episode(0.004,  5,     45,   5.0,  1.00,  0.65,  0.10,    0.75,     0.80, 0.0, True),
}
# fmt: on

# Each category's usual price, against the card's usual amount. Thieves prefer those that they can sell on.
_EVERYDAY = {"grocery": 1.0, "restaurant": 0.7, "fuel": 1.1, "transport": 0.4, "health": 0.9, "leisure": 0.8}
_RESALABLE = {"clothing": 1.4, "electronics": 2.2, "gift_cards": 1.2, "jewellery": 2.6}
_PRICES = _EVERYDAY | _RESALABLE
_MERCHANTS_A_CATEGORY = 500
_FAVOURITES = 12
_DAY = 86_400


@dataclass(frozen=True)
class _Cards:
    home: Column
    usual_amount: Column
    usual_hour: Column
    favourites: Column
    pin_habit: Column
    first_day: Column
    days_in_use: Column
    activity: Column

    @classmethod
    def draw(cls, count: int, random: np.random.Generator) -> Self:
        night_owl = random.random(count) < 0.08
        days_in_use = np.where(random.random(count) < 0.25, random.integers(5, DAYS // 2, count), DAYS)
        activity = random.lognormal(0, 0.5, count) * days_in_use
        return cls(
            home=_anywhere(count, random),
            usual_amount=random.lognormal(np.log(35), 0.5, count),
            usual_hour=random.normal(np.where(night_owl, 23, 14), 1.5),
            favourites=_merchants(random.random((count, _FAVOURITES)) < 0.15, random),
            pin_habit=random.beta(2, 3, count),
            first_day=random.integers(DAYS, size=count),
            days_in_use=days_in_use,
            activity=activity / activity.sum(),
        )


def raw_payments(rows: int, seed: int, cards: int | None = None) -> pl.DataFrame:
    """Ninety days of payments in time order, about 1% of them fraud.

    Each seed has its own cards and ids, and all seeds share their merchants. By default there is a card for
    each 200 payments.
    """
    random = np.random.default_rng(seed)
    holders = _Cards.draw(cards or -(-rows // PAYMENTS_A_CARD), random)
    counts = random.multinomial(rows, [kind.share for kind in _EPISODES.values()])
    kinds = zip(_EPISODES.values(), counts, strict=True)
    payments = pl.concat(_payments(kind, count, holders, random) for kind, count in kinds)
    return payments.sort("time", maintain_order=True).select(
        pl.format(f"t{seed}-{{}}", pl.int_range(pl.len())).alias("transaction_id"),
        pl.format(f"c{seed}-{{}}", "card").alias("card_id"),
        (pl.lit(START) + pl.duration(seconds="time")).alias("time"),
        pl.col("amount").round(2).clip(0.01),
        pl.format("m{}", "merchant").alias("merchant_id"),
        pl.lit(pl.Series(list(_PRICES)))
        .gather(pl.col("merchant") // _MERCHANTS_A_CATEGORY)
        .alias("category"),
        pl.col("latitude", "longitude", "home_latitude", "home_longitude").round(4),
        pl.col("used_chip", "used_pin_number", "online_order", "fraud").cast(pl.Int64),
    )


def _payments(kind: _Episode, rows: int, cards: _Cards, random: np.random.Generator) -> pl.DataFrame:
    """`rows` payments, in episodes of one kind."""
    begins = random.random(rows) < 1 / kind.payments
    begins[:1] = True
    episode = np.cumsum(begins) - 1
    owner = _owners(int(begins.sum()), cards, random)
    waited = np.cumsum(random.exponential(60 * kind.minutes_apart, rows))
    seconds = _beginnings(kind, owner, cards, random)[episode] + waited - waited[begins][episode]
    far = random.random((len(owner), 1)) < kind.far
    centre = np.where(far, _anywhere(len(owner), random), cards.home[owner])
    place = centre[episode] + random.laplace(0, 0.06, (rows, 2))
    card = owner[episode]
    return pl.DataFrame(
        {
            "card": card,
            "time": seconds.astype(np.int64) % (DAYS * _DAY),
            "latitude": place[:, 0],
            "longitude": place[:, 1],
            "home_latitude": cards.home[card, 0],
            "home_longitude": cards.home[card, 1],
            "fraud": np.full(rows, kind.fraud),
            **_purchases(kind, card, cards, random),
        }
    )


def _owners(episodes: int, cards: _Cards, random: np.random.Generator) -> Column:
    """Busy cards have more episodes. When there are enough to go round, each card has at least one."""
    count = len(cards.activity)
    everyone = np.arange(count if episodes >= count else 0)
    return np.concatenate([everyone, random.choice(count, episodes - len(everyone), p=cards.activity)])


def _beginnings(kind: _Episode, owner: Column, cards: _Cards, random: np.random.Generator) -> Column:
    day = cards.first_day[owner] + random.integers(cards.days_in_use[owner])
    odd = random.random(len(owner)) < kind.odd_hour
    hour = np.where(odd, random.uniform(0, 24, len(owner)), random.normal(cards.usual_hour[owner], 3))
    return np.asarray(day * _DAY + hour % 24 * 3600)


def _purchases(kind: _Episode, card: Column, cards: _Cards, random: np.random.Generator) -> dict[str, Column]:
    def chance(probability: float | Column) -> Column:
        return random.random(len(card)) < probability

    rank = np.minimum(random.geometric(0.25, len(card)), _FAVOURITES) - 1
    stranger = _merchants(chance(kind.resalable), random)
    merchant = np.where(chance(kind.favourite), cards.favourites[card, rank], stranger)
    price = np.array(list(_PRICES.values()))[merchant // _MERCHANTS_A_CATEGORY]
    online = chance(kind.online)
    chip = ~online & chance(0.8)
    return {
        "merchant": merchant,
        "amount": cards.usual_amount[card] * kind.spend * price * random.lognormal(0, 0.6, len(card)),
        "online_order": online,
        "used_chip": chip,
        "used_pin_number": chip & chance(cards.pin_habit[card] * kind.knows_pin),
    }


def _merchants(resalable: Column, random: np.random.Generator) -> Column:
    """Merchants are numbered by category, with those of resalable goods last."""
    edge, end = len(_EVERYDAY) * _MERCHANTS_A_CATEGORY, len(_PRICES) * _MERCHANTS_A_CATEGORY
    return np.asarray(random.integers(np.where(resalable, edge, 0), np.where(resalable, end, edge)))


def _anywhere(count: int, random: np.random.Generator) -> Column:
    """Latitudes and longitudes in a country the size of the United States."""
    return random.uniform((30, -120), (47, -75), (count, 2))
