"""The benchmarks' input, and the decisions that it must get."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from model_build.generate import paper_like
from model_build.simulation import raw_payments
from stream.core.batch import Ints
from stream.core.murmur import route
from stream.core.parcel import Parcel, Role

_CHUNK = 100_000
_START = 1_767_225_600_000_000
_CARDS = 100_000

Chunks = Iterable[pl.DataFrame]


def plain(rows: int) -> Iterator[pl.DataFrame]:
    """The papers' features with an id, a card, a time, an amount and a label: about 330 bytes of JSON.

    Fewer rows are the start of more, so that one backtest serves backlogs of any length.
    """
    for start in range(0, rows, _CHUNK):
        numbers = np.arange(start, start + _CHUNK)
        random = np.random.default_rng(start)
        known = {
            "transaction_id": "tx-" + pl.Series(numbers).cast(str).str.zfill(10),
            "card_id": "card-" + pl.Series(random.integers(0, _CARDS, _CHUNK)).cast(str),
            "time": _rfc3339(_START + numbers * 1000),
            "amount": pl.Series(random.lognormal(3.9, 1, _CHUNK).round(2)),
        }
        yield pl.DataFrame(known).hstack(paper_like(_CHUNK, seed=1000 + start)).head(rows - start)


def raw(rows: int, cards: int | None = None) -> Iterator[pl.DataFrame]:
    """Raw payments over 90 days, for a model that needs each card's history."""
    payments = raw_payments(rows, seed=2, cards=cards)
    times = _rfc3339(payments["time"].dt.epoch("us").to_numpy())
    return payments.with_columns(time=times).iter_slices(_CHUNK)


def _rfc3339(micros: Ints) -> pl.Series:
    texts = pl.Series(micros).cast(pl.Datetime("us")).dt.strftime("%FT%T%.6fZ")
    return texts.str.replace(".000000", "", literal=True)


def on_cards(chunks: Chunks, cards: int) -> Iterator[pl.DataFrame]:
    """The same payments, dealt out to so many cards in turn."""
    dealt = 0
    for chunk in chunks:
        numbers = pl.int_range(dealt, dealt + len(chunk)) % cards
        yield chunk.with_columns(card_id=pl.format("card-{}", numbers))
        dealt += len(chunk)


def messages(chunk: pl.DataFrame) -> tuple[list[bytes], list[bytes]]:
    """The keys and the values."""
    return chunk["card_id"].cast(pl.Binary).to_list(), chunk.write_ndjson().encode().splitlines()


def keyed(chunk: pl.DataFrame) -> Parcel:
    """As Java's producer sends it."""
    keys, values = messages(chunk)
    return Parcel(Role.TRANSACTIONS, keys, values, route(keys))


def with_labels(rows: int, behind: int) -> Iterator[Parcel]:
    """Plain transactions. A tenth of the first half get their label so many transactions later."""
    chunks = [chunk.rename({"fraud": "known"}) for chunk in plain(rows)]
    for position, chunk in enumerate(chunks):
        yield keyed(chunk.drop("known"))
        if 0 <= (earlier := position - behind // _CHUNK) < len(chunks) // 2:
            labels = chunks[earlier].select("transaction_id", "card_id", fraud="known").gather_every(10)
            yield keyed(labels)._replace(role=Role.LABELS)


def scattered(chunk: pl.DataFrame) -> Parcel:
    """As a producer with another partitioner sends it, so that three in four arrive away from home."""
    parcel = keyed(chunk)
    return parcel._replace(route=parcel.route >> 8)


def broken(chunk: pl.DataFrame) -> Parcel:
    """Each message cut short, which takes longest to find out."""
    return keyed(chunk)._replace(values=[value[:-1] for value in messages(chunk)[1]])


def invalid(chunk: pl.DataFrame) -> Parcel:
    """Each message with a word for its last feature."""
    return keyed(chunk.with_columns(online_order=pl.lit("perhaps")))
