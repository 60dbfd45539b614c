"""The topics of a deployment: their names, the settings that they need, and their creation."""

import asyncio
from collections.abc import Mapping

from schemas.refusal import Refusal
from stream.core.parcel import Role
from stream.kafka.admin import Admin
from stream.kafka.writer import DEFAULT_BATCH_BYTES
from stream.settings import Place

INPUTS = (Role.TRANSACTIONS, Role.LABELS)
STATE = tuple(role for role in Role if role.is_state)
ONE_FOR_EACH_HOME = (*STATE, Role.REROUTED)

_DAY_MS = 86_400_000
_LOG = {"cleanup.policy": "delete"}
# A restore reads all that is not yet compacted, and Kafka never compacts a partition's newest segment.
_COMPACTED = {
    "cleanup.policy": "compact",
    "segment.bytes": str(16 << 20),
    "segment.ms": "3600000",
    "delete.retention.ms": "600000",
}
_SETTINGS: dict[Role, dict[str, str]] = dict.fromkeys(Role, _LOG) | {
    **dict.fromkeys((*STATE, Role.DEPLOYMENT), _COMPACTED),
    Role.REROUTED: _LOG | {"retention.ms": str(7 * _DAY_MS)},
    Role.BOOKED_LABELS: _LOG | {"retention.ms": str(180 * _DAY_MS)},
    # Left to itself, Kafka may never compact a quiet partition, and a forgotten card would stay.
    Role.HISTORY: _COMPACTED | {"max.compaction.lag.ms": str(_DAY_MS)},
    Role.JOURNAL: _COMPACTED | {"max.compaction.lag.ms": str(_DAY_MS)},
    Role.UNMATCHED_LABELS: _LOG | {"retention.ms": str(180 * _DAY_MS)},
}


def names(place: Place) -> dict[Role, str]:
    topics = {role: place.topic(role) for role in Role}
    for role in (*INPUTS, *ONE_FOR_EACH_HOME, Role.DEPLOYMENT):
        if list(topics.values()).count(topics[role]) > 1:
            raise Refusal(f"the topic {topics[role]} holds the {role}, so it can't serve anything else too")
    return topics


async def prepare(admin: Admin, topics: Mapping[Role, str], homes: int | None, partitions: int) -> int:
    """Create what is missing, and return the number of homes: `homes`, unless the deployment is new."""
    found = await admin.partition_counts(topics.values())
    if homes is None:
        found |= await _create(admin, topics, {Role.TRANSACTIONS: partitions}, found)
        homes = found[topics[Role.TRANSACTIONS]]
    elif lost := [topics[role] for role in ONE_FOR_EACH_HOME if topics[role] not in found]:
        raise Refusal(f"the state topic {lost[0]} is gone; restore it, or start anew under another --prefix")
    found |= await _create(admin, topics, dict.fromkeys(Role, homes) | {Role.DEPLOYMENT: 1}, found)
    for topic in (topics[role] for role in ONE_FOR_EACH_HOME):
        if found[topic] != homes:
            raise Refusal(f"the state topic {topic} has {found[topic]} partitions, but it must have {homes}")
    return homes


async def check_settings(admin: Admin, topics: Mapping[Role, str]) -> int:
    """Refuse a topic that would lose what we write. Return how large a batch all of them take."""
    written = {role: topic for role, topic in topics.items() if role not in INPUTS}
    settings = await admin.settings(written.values())
    for role, topic in written.items():
        if topic not in settings and role in STATE:
            raise Refusal(f"cannot check the settings of {topic}; allow this account DescribeConfigs on it")
        needed = _SETTINGS[role]["cleanup.policy"]
        if (policy := settings.get(topic, {}).get("cleanup.policy", needed)) != needed:
            raise Refusal(
                f"the topic {topic} has cleanup.policy={policy}, which loses data; set it to {needed}"
            )
    return min(DEFAULT_BATCH_BYTES, *(int(each["max.message.bytes"]) - 1024 for each in settings.values()))


async def _create(
    admin: Admin, topics: Mapping[Role, str], partitions: Mapping[Role, int], found: Mapping[str, int]
) -> dict[str, int]:
    new = {
        topics[role]: (count, _SETTINGS[role])
        for role, count in partitions.items()
        if topics[role] not in found
    }
    if not new:
        return {}
    await admin.create(new)
    async with asyncio.timeout(30):
        while len(created := await admin.partition_counts(new)) < len(new):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return created
