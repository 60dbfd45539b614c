"""The topics of a deployment: their names, the settings that they need, and their creation."""

import asyncio
from collections.abc import Container, Iterator, Mapping

from schemas.refusal import Refusal
from stream.core.parcel import Role
from stream.kafka.admin import Admin
from stream.kafka.connection import SEE_DOCTOR
from stream.kafka.rights import Operation
from stream.kafka.writer import DEFAULT_BATCH_BYTES
from stream.settings import Place

INPUTS = (Role.TRANSACTIONS, Role.LABELS)
STATE = tuple(role for role in Role if role.is_state)
OUTPUTS = (Role.ALERTS, Role.PERMITS, Role.ACTIONS, Role.DEAD_LETTERS)
ONE_FOR_EACH_HOME = (*STATE, Role.REROUTED)
_ONE_IN_ALL = (Role.DEPLOYMENT, Role.REDRIVEN)
WRITTEN_BY_HOMES = tuple(role for role in Role if role not in (*INPUTS, *_ONE_IN_ALL))

_DAY_MS = 86_400_000
_LOG = {"cleanup.policy": "delete"}
# A restore reads all that is not yet compacted: the newest segment, and the dirty ratio of the others.
_COMPACTED = {
    "cleanup.policy": "compact",
    "segment.bytes": str(8 << 20),
    "min.cleanable.dirty.ratio": "0.2",
    "segment.ms": "3600000",
    "delete.retention.ms": "600000",
}
SETTINGS: dict[Role, dict[str, str]] = dict.fromkeys(Role, _LOG) | {
    **dict.fromkeys((*STATE, *_ONE_IN_ALL), _COMPACTED),
    Role.REROUTED: _LOG | {"retention.ms": str(7 * _DAY_MS)},
    Role.BOOKED_LABELS: _LOG | {"retention.ms": str(180 * _DAY_MS)},
    # Left to itself, Kafka may never compact a quiet partition, and a forgotten card would stay.
    Role.HISTORY: _COMPACTED | {"max.compaction.lag.ms": str(_DAY_MS)},
    # Its pages restore quickly, but on a backlog would fill a small segment every two seconds, each flushed
    # to disk. So it is time that bounds its many small records on a trickle.
    Role.JOURNAL: _COMPACTED
    | {"max.compaction.lag.ms": str(_DAY_MS), "segment.bytes": str(128 << 20), "segment.ms": "120000"},
    Role.UNMATCHED_LABELS: _LOG | {"retention.ms": str(180 * _DAY_MS)},
}


def names(place: Place) -> dict[Role, str]:
    topics = {role: place.topic(role) for role in Role}
    for role in (*INPUTS, *ONE_FOR_EACH_HOME, *_ONE_IN_ALL):
        if list(topics.values()).count(topics[role]) > 1:
            raise Refusal(f"the topic {topics[role]} holds the {role}, so it can't serve anything else too")
    return topics


def operations(role: Role) -> list[Operation]:
    """What a worker does with a topic."""
    if role in INPUTS:
        return [Operation.Read]
    if role in (*ONE_FOR_EACH_HOME, Role.DEPLOYMENT):
        return [Operation.Read, Operation.Write, Operation.DescribeConfigs]
    return [Operation.Write, Operation.DescribeConfigs]


def partitions_for(role: Role, homes: int) -> int:
    return 1 if role in _ONE_IN_ALL else homes


async def prepare(admin: Admin, topics: Mapping[Role, str], homes: int | None, partitions: int) -> int:
    """Create what is missing, and return the number of homes: `homes`, unless the deployment is new."""
    await _check_rights(admin, topics)
    found = await admin.partition_counts(topics.values())
    if homes is None:
        found |= await _create(admin, topics, {Role.TRANSACTIONS: partitions}, found)
        homes = found[topics[Role.TRANSACTIONS]]
    else:
        _refuse(lost(topics, found))
    found |= await _create(admin, topics, {role: partitions_for(role, homes) for role in Role}, found)
    _refuse(miscounted(topics, found, homes))
    return homes


async def check_settings(admin: Admin, topics: Mapping[Role, str]) -> int:
    """Refuse a topic that would lose what we write. Return how large a batch all of them take."""
    settings = await admin.settings(topic for role, topic in topics.items() if role not in INPUTS)
    if hidden := [topics[role] for role in STATE if topics[role] not in settings]:
        raise Refusal(f"cannot check the settings of {hidden[0]}; allow this account DescribeConfigs on it")
    _refuse(lossy(topics, settings))
    return min(DEFAULT_BATCH_BYTES, *(int(each["max.message.bytes"]) - 1024 for each in settings.values()))


def lost(topics: Mapping[Role, str], found: Container[str]) -> Iterator[str]:
    """Of a deployment that has run before."""
    for topic in (topics[role] for role in ONE_FOR_EACH_HOME):
        if topic not in found:
            yield f"the state topic {topic} is gone; restore it, or start anew under another --prefix"


def miscounted(topics: Mapping[Role, str], found: Mapping[str, int], homes: int) -> Iterator[str]:
    for topic in (topics[role] for role in ONE_FOR_EACH_HOME):
        if found.get(topic, homes) != homes:
            yield f"the state topic {topic} has {found[topic]} partitions, but it must have {homes}"


def lossy(topics: Mapping[Role, str], settings: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    for role, topic in topics.items():
        needed = SETTINGS[role]["cleanup.policy"]
        if (policy := settings.get(topic, {}).get("cleanup.policy", needed)) != needed:
            yield f"the topic {topic} has cleanup.policy={policy}, which loses data; set it to {needed}"


def _refuse(faults: Iterator[str]) -> None:
    if fault := next(faults, None):
        raise Refusal(fault)


async def _check_rights(admin: Admin, topics: Mapping[Role, str]) -> None:
    """Else a missing ACL would stop the worker only at its first dead letter, perhaps weeks from now."""
    allowed = await admin.rights.on_topics(topics.values())
    _refuse(
        f"Kafka denies this account {operation.name} on the topic {topic}; {SEE_DOCTOR}"
        for role, topic in topics.items()
        for operation in operations(role)
        if operation is not Operation.DescribeConfigs and operation not in allowed.get(topic, ())
    )


async def _create(
    admin: Admin, topics: Mapping[Role, str], partitions: Mapping[Role, int], found: Mapping[str, int]
) -> dict[str, int]:
    new = {
        topics[role]: (count, SETTINGS[role])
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
