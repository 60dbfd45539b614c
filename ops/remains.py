"""What Kafka still holds of a card that was just forgotten. Its logs can't be edited, only outlived."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from stream import topics
from stream.core.parcel import Role
from stream.kafka.admin import Admin
from stream.settings import Place

_HOLDS = {
    Role.TRANSACTIONS: "its payments, as they were sent",
    Role.LABELS: "its labels, as they were sent",
    Role.REROUTED: "copies of those, and a seeded history, under its token",
    Role.ALERTS: "its alerts",
    Role.PERMITS: "its permits",
    Role.ACTIONS: "its holds, blocks and compensations, and this erasure",
    Role.BOOKED_LABELS: "its labels, under its token",
    Role.UNMATCHED_LABELS: "its labels, under its token",
    Role.HISTORY: "old versions of its history",
    Role.JOURNAL: "old versions of its block and waiting labels",
}
_RECENT = "the times and amounts of recent decisions, which name no card, until newer ones push them out"
_A_CENTURY_MS = 100 * 365 * 86_400_000


async def remains(place: Place, admin: Admin) -> list[str]:
    names = topics.names(place)
    settings = await admin.settings(names[role] for role in _HOLDS)
    lines = [
        f"{names[role]}: {what}, {_until(role, settings.get(names[role]))}" for role, what in _HOLDS.items()
    ]
    return [*lines, f"{names[Role.JOURNAL]}: {_RECENT}"]


def _until(role: Role, settings: Mapping[str, str] | None) -> str:
    """Kafka deletes and compacts whole segments, so the time for which one stays open counts too."""
    if settings is None:
        return "for a time that this account may not ask about"
    name = "max.compaction.lag.ms" if role.is_state else "retention.ms"
    deletes = role.is_state or "delete" in settings["cleanup.policy"]
    if not deletes or not 0 <= int(settings[name]) < _A_CENTURY_MS:
        return f"with no end, as its cleanup.policy and {name} stand"
    wait = timedelta(milliseconds=int(settings[name]) + min(int(settings["segment.ms"]), _A_CENTURY_MS))
    return f"until {datetime.now(UTC) + wait:%Y-%m-%d %H:%M} UTC"
