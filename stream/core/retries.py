"""Payments that a cardholder has vouched for, and may try once more."""

from typing import NamedTuple

from stream.core.kept import Kept


class Pass(NamedTuple):
    worth: float
    until: int  # a record timestamp


class Retries(Kept[list[Pass]]):
    def __init__(self) -> None:
        super().__init__("retry", list[Pass])

    def grant(self, card: str, worth: float, until: int) -> None:
        self.put(card, [*self.items.get(card, []), Pass(worth, until)])

    def use(self, card: str, worth: float, timestamp: int) -> bool:
        passes = self.items.get(card, [])
        for position, each in enumerate(passes):
            if each.worth == worth and timestamp <= each.until:
                self.put(card, passes[:position] + passes[position + 1 :])
                return True
        return False

    def expire(self, timestamp: int) -> None:
        for card in [
            card for card, passes in self.items.items() if all(each.until < timestamp for each in passes)
        ]:
            self.remove(card)
