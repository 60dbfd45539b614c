"""Publishes a file's rows as the transactions and labels of one run."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from model_build.dataset import Dataset
from stream.core.encoding import encode_rows
from stream.core.murmur import route
from stream.core.parcel import Parcel, Role
from stream.core.tokens import Tokeniser
from stream.inbox import OURS
from stream.kafka.writer import Writer

_SENDS_A_SECOND = 200  # at most, when a rate is set
_LONGEST_CELL = 1024  # longer than any valid one, and short enough that a message can be read

Cells = dict[str, list[Any]]


@dataclass
class Publisher:
    """Sends only the fields that a worker reads, since a file's other columns may be personal data."""

    run: str
    tokeniser: Tokeniser
    rate: float | None
    label_delay: float | None  # None sends each label inside its transaction
    transactions_sent: int = 0
    labels_sent: int = 0

    async def publish(self, dataset: Dataset, fields: Sequence[str], writer: Writer) -> None:
        try:
            await self._publish(dataset, fields, writer)
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    async def _publish(self, dataset: Dataset, fields: Sequence[str], writer: Writer) -> None:
        started = time.monotonic()
        async with asyncio.TaskGroup() as delayed:
            for cells in self._slices(dataset, fields):
                if self.rate:
                    await asyncio.sleep(started + self.transactions_sent / self.rate - time.monotonic())
                labels = self._take_labels(cells) if self.label_delay is not None else None
                await writer.send([_parcel(Role.TRANSACTIONS, cells)])
                self.transactions_sent += len(cells["run"])
                if labels:
                    delayed.create_task(self._send_later(labels, writer))

    async def _send_later(self, labels: Parcel, writer: Writer) -> None:
        await asyncio.sleep(self.label_delay or 0)
        await writer.send([labels])
        self.labels_sent += len(labels.values)

    def _slices(self, dataset: Dataset, fields: Sequence[str]) -> Iterator[Cells]:
        for origin, cells in dataset.cells(fields):
            cells = {name: [_shortened(cell) for cell in column] for name, column in cells.items()}
            cells["run"] = [self.run] * len(origin)
            cells["card_id"] = [self._token(card) for card in cells.get("card_id", [None] * len(origin))]
            for row in origin["@problem"].nonzero()[0].tolist():
                _spoil(cells, row)
            size = max(int(self.rate / _SENDS_A_SECOND), 1) if self.rate else len(origin)
            for start in range(0, len(origin), size):
                yield {name: column[start : start + size] for name, column in cells.items()}

    def _token(self, card: Any) -> Any:
        if type(card) in (str, int):
            return self.tokeniser.token(str(card))
        return card if card is None else []  # still invalid, but no longer a card number

    @staticmethod
    def _take_labels(cells: Cells) -> Parcel | None:
        verdicts = cells.pop("fraud", [])
        rows = [row for row, verdict in enumerate(verdicts) if verdict is not None]
        named = {name: cells[name] for name in ("run", "transaction_id", "card_id")} | {"fraud": verdicts}
        labels = {name: [column[row] for row in rows] for name, column in named.items()}
        return _parcel(Role.LABELS, labels) if rows else None


def _shortened(cell: Any) -> Any:
    return cell[:_LONGEST_CELL] if type(cell) is str else cell


def _spoil(cells: Cells, row: int) -> None:
    """A row that the file garbles becomes a dead letter of its run, with its id and nothing else."""
    for name in cells.keys() - {"run", "transaction_id"}:
        cells[name][row] = None
    cells["card_id"][row] = []


def _parcel(role: Role, cells: Cells) -> Parcel:
    keys = [str(card or id_) for card, id_ in zip(cells["card_id"], cells["transaction_id"], strict=True)]
    return Parcel(role, keys, encode_rows(cells), route(keys), [OURS])
