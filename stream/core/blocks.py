"""Which cards are blocked, and on what grounds. Blocks never expire."""

from typing import Literal, NamedTuple

from stream.core.kept import Kept

OPERATOR = ""  # stands where a ground has its transaction's id


class Ground(NamedTuple):
    """One that was retracted or lifted is kept, so that a repeat of its label does not block again."""

    state: Literal["active", "retracted", "lifted"]
    labeled_at: int


class Blocks(Kept[dict[str, Ground]]):
    def __init__(self) -> None:
        super().__init__("block", dict[str, Ground])

    def stops(self, card: str | None, transaction_id: str | None = None) -> bool:
        """A fraud's label may come before the payment itself, and must not decide it."""
        grounds = self.items.get(card, {}) if card else {}
        return any(ground.state == "active" and id_ != transaction_id for id_, ground in grounds.items())

    def hear(self, card: str, transaction_id: str, labeled_at: int, *, fraud: bool, confirms: bool) -> None:
        """`fraud` and `labeled_at` are those of the label that counts; `confirms` is of the one that came."""
        ground = self.items.get(card, {}).get(transaction_id)
        if ground and labeled_at < ground.labeled_at:
            return
        if fraud and confirms and (ground is None or ground.state == "retracted"):
            self._set(card, transaction_id, Ground("active", labeled_at))
        elif ground and not fraud:
            self._set(card, transaction_id, Ground("retracted", labeled_at))

    def impose(self, card: str, now: int) -> None:
        self._set(card, OPERATOR, Ground("active", now))

    def lift(self, card: str) -> None:
        for transaction_id, ground in list(self.items.get(card, {}).items()):
            if ground.state == "active":
                self._set(card, transaction_id, ground._replace(state="lifted"))

    def _set(self, card: str, transaction_id: str, ground: Ground) -> None:
        self.put(card, self.items.get(card, {}) | {transaction_id: ground})
