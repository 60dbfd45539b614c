from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from ops.cli.card import AboutCard

if TYPE_CHECKING:
    from ops.orders import Orders


class Command(AboutCard):
    """Erase a card's history, block and waiting labels, and say what Kafka still holds, and until when."""

    archive: Path | None = Field(None, title="DIR", description="Erase it from this archive at once too")

    async def order(self, orders: "Orders", token: str) -> None:
        import time

        from model_build.archive.erasure import erase
        from model_build.archive.folder import DECISIONS, Archive
        from ops.archive.identity import catalogue_of, check_owner
        from ops.orders import QUEUED
        from ops.remains import remains
        from stream.core.commands import Forget

        if archive := self.archive and Archive(self.archive):
            check_owner(archive, await catalogue_of(self, orders.admin))
        await orders.send_about(token, Forget(token))
        print("The workers have erased the card." if await orders.wait() else QUEUED)
        if archive:
            rows = erase(archive, {token: time.time_ns() // 1000})
            labels = rows.total() - rows[DECISIONS]
            print(f"Erased {rows[DECISIONS]:,} decisions and {labels:,} labels from {archive.root}.")
        else:
            print("An archive loses the card when `fraudgate archive` next catches up.")
        print("What remains in Kafka:", *await remains(self, orders.admin), sep="\n  ")
