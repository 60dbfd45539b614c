"""The record of what a deployment is, which keeps a differently set up process from spoiling its state."""

import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

import msgspec
from aiokafka import TopicPartition

from schemas.column_map import ColumnMap
from schemas.costs import Costs
from schemas.deployment import STATE_FORMAT, Deployment
from schemas.refusal import Refusal
from stream import topics
from stream.core.parcel import Parcel, Role
from stream.core.tokens import Tokeniser
from stream.kafka.admin import Admin
from stream.kafka.compacted import read_compacted
from stream.kafka.reader import Reader
from stream.kafka.writer import Writer
from stream.settings import CardIds, Founding, Place

if TYPE_CHECKING:
    from stream.core.model import Model

P = TypeVar("P", bound=Place)

SET_THE_KEY = "set FRAUDGATE_CARD_KEY (or FRAUDGATE_CARD_IDS_ARE_TOKENS) as the workers do"


def tokeniser(settings: CardIds, otherwise: str | None = None) -> Tokeniser:
    """`otherwise` is the key to use if the settings have none."""
    key = settings.card_key.get_secret_value() if settings.card_key else otherwise
    return Tokeniser(key, ids_are_tokens=settings.card_ids_are_tokens)


def tokeniser_of(ids: CardIds, record: Deployment) -> Tokeniser:
    """For a command about known cards. Tokens need no key, but a wrong one would match nothing."""
    if (chosen := tokeniser(ids)).fingerprint not in (None, record.key_fingerprint):
        raise Refusal(SET_THE_KEY)
    return chosen


async def read(place: Place, admin: Admin) -> list[Deployment]:
    """What workers have registered, oldest first. Empty if none has ever started."""
    topic = place.topic(Role.DEPLOYMENT)
    if not await admin.partition_counts([topic]):
        return []
    async with Reader.open(place) as reader:
        values = await read_compacted(reader, TopicPartition(topic, 0))
    accepted: list[Deployment] = []
    for value in values.values():
        record = _record(value, place)
        if not conflict(accepted, record):  # else its worker lost a race, and refused to start
            accepted.append(record)
    return accepted


async def read_existing(place: Place, admin: Admin) -> list[Deployment]:
    if not (records := await read(place, admin)):
        raise Refusal(f"no worker has run as {place.prefix} at {place.broker}; start `fraudgate worker`")
    return records


def _record(value: bytes, place: Place) -> Deployment:
    try:
        if (found := msgspec.json.decode(value)["format"]) != STATE_FORMAT:
            raise Refusal(f"the state of {place.prefix} is in format {found}; upgrade fraudgate to read it")
        return Deployment.model_validate_json(value)
    except (msgspec.DecodeError, ValueError, LookupError, TypeError):
        raise Refusal(
            f"{place.topic(Role.DEPLOYMENT)} holds a record that is not fraudgate's; choose another --prefix"
        ) from None


async def locate(place: P, admin: Admin) -> P:
    """The same settings; for a shadow, with the input topics that the other deployment's workers read."""
    if not (other := place.shadow_of):
        return place
    records = await read(place.model_copy(update={"prefix": other, "shadow_of": None}), admin)
    if not records:
        raise Refusal(f"no worker has run as {other} at {place.broker}; check --shadow-of")
    theirs = records[-1].topics
    inputs = {f"{role}_topic": theirs[role] for role in topics.INPUTS}
    for setting, topic in inputs.items():
        if getattr(place, setting) not in (None, topic):
            raise Refusal(f"{other} reads {topic}, so its shadow must; drop --{setting.replace('_', '-')}")
    if shared := {place.topic(role) for role in Role if role not in topics.INPUTS} & set(theirs.values()):
        raise Refusal(f"{other} uses the topic {min(shared)}; give the shadow another --prefix")
    return place.model_copy(update=inputs)


async def establish(
    settings: Founding,
    admin: Admin,
    costs: Costs,
    model: "Model | None" = None,
    columns: ColumnMap | None = None,
) -> int:
    """Create the deployment, or check that we fit in with it, and return its number of homes."""
    known, names = await read(settings, admin), topics.names(await locate(settings, admin))
    homes = await topics.prepare(admin, names, known[0].homes if known else None, settings.partitions)
    mine = Deployment(
        homes=homes,
        costs=costs,
        key_fingerprint=tokeniser(settings).fingerprint,
        topics={role: names[role] for role in (*topics.INPUTS, *topics.OUTPUTS)},
        columns=columns or ColumnMap(),
        shadow_of=settings.shadow_of,
    )
    if model:
        mine = mine.model_copy(
            update={"model": model.name, "features": model.features, "training": model.manifest.training}
        )
    elif known and not conflict(known, mine):  # the workers' model and costs are still the latest
        mine = known[-1].model_copy(update={"key_fingerprint": mine.key_fingerprint})
    await _register(settings, admin, mine)
    return homes


async def _register(place: Place, admin: Admin, mine: Deployment) -> None:
    """Raises `Refusal` if the deployment differs. Of two first workers that differ, one does."""
    records = await read(place, admin)
    if not conflict(records, mine) and records[-1:] != [mine]:
        async with Writer.open(place, {Role.DEPLOYMENT: place.topic(Role.DEPLOYMENT)}) as writer:
            value = mine.model_dump_json().encode()
            await writer.send([Parcel(Role.DEPLOYMENT, [uuid.uuid4().hex.encode()], [value], 0)])
        records = await read(place, admin)
    if reason := conflict(records, mine):
        raise Refusal(reason)


def conflict(records: Sequence[Deployment], mine: Deployment) -> str | None:
    """A deployment with no key may take one later: until then it refused every card number."""
    for record in records:
        if (currency := record.costs.currency) != mine.costs.currency:
            return (
                f"the books are kept in {currency}, but the costs are in {mine.costs.currency}; fix --costs"
            )
        if record.homes != mine.homes:
            return (
                f"another worker has just fixed the number of homes at {record.homes}; start this one again"
            )
        if record.shadow_of not in (None, mine.shadow_of):
            return f"this deployment is a shadow; give --shadow-of {record.shadow_of}"
        if record.key_fingerprint not in (None, mine.key_fingerprint):
            return (
                "FRAUDGATE_CARD_KEY or FRAUDGATE_CARD_IDS_ARE_TOKENS is not what this deployment was started "
                "with, so every card would seem new; set it as it was"
            )
    return None
