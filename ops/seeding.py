"""Builds card histories from an export, with the worker's own code, and hands them to their homes."""

from collections.abc import Callable

from model_build.dataset import Dataset
from model_build.examples import LeftOut, good_rows
from ops.orders import Orders
from schemas.manifest import Feature
from schemas.refusal import Refusal
from stream.core.commands import Seed
from stream.core.entries import first_of_each
from stream.core.features import derive
from stream.core.history import History
from stream.core.murmur import route
from stream.core.tokens import Tokeniser

_ANY_DERIVED = [Feature(name="history_length", gaps=True, derived=True)]
_CARDS_A_SEND = 20_000


def histories(dataset: Dataset, tokeniser: Tokeniser, skip_bad_rows: bool) -> tuple[list[Seed], LeftOut]:
    if lacking := {"card_id", "time", "amount"}.difference(dataset.names):
        raise Refusal(f"a history needs {', '.join(sorted(lacking))}; name yours in a column map (--columns)")
    payments, left_out = good_rows(dataset, _ANY_DERIVED, skip_bad_rows, tokeniser)
    history = History()
    derive(payments.where(first_of_each(payments["@key"])), _ANY_DERIVED, history, now=0)
    return [Seed(card, record) for card, record in history.changes() if record], left_out


async def send(seeds: list[Seed], orders: Orders, progress: Callable[[int, int], None]) -> None:
    for start in range(0, len(seeds), _CARDS_A_SEND):
        some = seeds[start : start + _CARDS_A_SEND]
        await orders.send(some, route([seed.card for seed in some]))
        progress(start + len(some), len(seeds))
