from typing import TYPE_CHECKING

from ops.cli.card import AboutCard

if TYPE_CHECKING:
    from ops.orders import Orders


class Command(AboutCard):
    """Erase a card's history, block and waiting labels, and say what Kafka still holds, and until when."""

    async def order(self, orders: "Orders", token: str) -> None:
        from ops.orders import QUEUED
        from ops.remains import remains
        from stream.core.commands import Forget

        await orders.send_about(token, Forget(token))
        print("The workers have erased the card." if await orders.wait() else QUEUED)
        print("What remains in Kafka:", *await remains(self, orders.admin), sep="\n  ")
