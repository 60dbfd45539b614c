"""From parcels to the record batches of each partition."""

import time
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
from aiokafka import TopicPartition

from stream.core.batch import Ints
from stream.core.blobs import Array, as_arrow
from stream.core.parcel import Parcel, Role
from stream.kafka.framing import RecordBatch, ending, framed

Packed = list[tuple[TopicPartition, RecordBatch]]

_PLACES_A_TOPIC = 1 << 32


def pack(parcels: Sequence[Parcel], topics: Mapping[Role, tuple[str, int]], most_bytes: int) -> Packed:
    """`topics` has each role's topic and its partition count. A partition gets its messages in order."""
    parcels = [each for each in parcels if len(each.values)]
    if not parcels:
        return []
    names = list(dict.fromkeys(name for name, _ in topics.values()))  # two roles may share a topic
    numbers = {role: names.index(name) for role, (name, _) in topics.items()}
    parcels.sort(key=lambda each: numbers[each.role])  # which mostly spares the sort of their messages
    places = np.concatenate([_places(each, numbers[each.role], topics[each.role][1]) for each in parcels])
    keys = pa.concat_arrays([as_arrow(each.keys) for each in parcels])
    values = pa.concat_arrays([as_arrow(each.values) for each in parcels])
    endings = _endings(parcels)
    if (places[1:] < places[:-1]).any():
        order = np.argsort(places, kind="stable")
        places, keys, values, endings = (column.take(order) for column in (places, keys, values, endings))
    packed, now = [], int(time.time() * 1000)
    for place, records, count in framed(places, keys, values, endings, most_bytes):
        topic, number = divmod(place, _PLACES_A_TOPIC)
        packed.append((TopicPartition(names[topic], number), RecordBatch(records, count, now)))
    return packed


def _places(parcel: Parcel, topic: int, partitions: int) -> Ints:
    """One number for each message's topic and partition."""
    return np.full(len(parcel.values), topic * _PLACES_A_TOPIC + parcel.route % partitions)


def _endings(parcels: Sequence[Parcel]) -> Array:
    choices: list[bytes] = []
    picks = []
    for parcel in parcels:
        picks.append(np.full(len(parcel.values), len(choices) + parcel.pick))
        choices += map(ending, parcel.headers)
    return as_arrow(choices).take(np.concatenate(picks))
