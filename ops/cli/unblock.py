from typing import TYPE_CHECKING

from pydantic import Field

from ops.cli.card import AboutCard

if TYPE_CHECKING:
    from ops.orders import Orders


class Command(AboutCard):
    """Lift a card's block, whoever or whatever imposed it."""

    reason: str = Field(min_length=1, max_length=1000, description="Recorded on the actions topic")

    async def order(self, orders: "Orders", token: str) -> None:
        from ops.orders import QUEUED
        from stream.core.commands import Unblock

        await orders.send_about(token, Unblock(token, self.reason))
        print(f"Unblocked {token}" if await orders.wait() else QUEUED)
