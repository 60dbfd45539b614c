"""Kafka's record batch, version 2: building one, and checking one's sum.

aiokafka's wheels compute CRC-32C without the processor's instruction for it. With its call for each record,
that came to a sixth of the worker's time.
"""

import struct
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import length_hint
from typing import Any

import google_crc32c
import numpy as np
from aiokafka.record.util import encode_varint

from stream.core.batch import Ints, objects
from stream.core.parcel import Header

_FRONT = struct.Struct(">qiibI")  # base offset, length of the rest, leader epoch, version, checksum
_SUMMED = struct.Struct(">hiqqqhii")  # attributes, last offset, two timestamps, the producer's three, count
_UNCOUNTED = 12  # the bytes up to and including the length
_TRANSACTIONAL = 0x10
_TABLED = 8192  # numbers whose varint we look up; also the most records in a batch
_MOST_BEFORE_KEY = 10


def _varint(number: int) -> bytes:
    encoded = bytearray()
    encode_varint(number, encoded.append)
    return bytes(encoded)


_VARINTS = objects(map(_varint, [*range(_TABLED), -1]))
_STARTS = [b"\0\0" + offset for offset in _VARINTS]  # no attributes, the batch's timestamp, then the offset
_START_SIZES = np.fromiter(map(len, _STARTS), np.int64)


class RecordBatch:
    """What aiokafka's producer needs of its own BatchBuilder."""

    def __init__(self, records: bytes, count: int, timestamp: int, *, transactional: bool) -> None:
        self._records, self._count = records, count
        self._start = (_TRANSACTIONAL * transactional, count - 1, timestamp, timestamp)
        self._producer = (-1, -1, -1)

    def record_count(self) -> int:
        return self._count

    def closed(self) -> bool:
        return True

    def _set_producer_state(self, producer_id: int, epoch: int, sequence: int) -> None:
        self._producer = producer_id, epoch, sequence

    def _build(self) -> bytes:
        summed = _SUMMED.pack(*self._start, *self._producer, self._count)
        length = _FRONT.size - _UNCOUNTED + len(summed) + len(self._records)
        checksum = google_crc32c.extend(google_crc32c.value(summed), self._records)
        return _FRONT.pack(0, length, -1, 2, checksum) + summed + self._records


def framed(
    keys: Sequence[bytes | None],
    values: Sequence[bytes | None],
    headers: Sequence[Header | None],
    most_bytes: int,
) -> Iterator[tuple[bytes, int]]:
    """The records of each batch, and how many they are."""
    key_pieces, key_sizes = _field(keys)
    value_pieces, value_sizes = _field(values)
    endings = list(map({header: _ending(header) for header in set(headers)}.__getitem__, headers))
    sizes = key_sizes + value_sizes + np.fromiter(map(len, endings), np.int64, len(endings))
    for start, end in pairwise(_cuts(np.cumsum(sizes + _MOST_BEFORE_KEY), most_bytes)):
        count = end - start
        lengths = _varints(sizes[start:end] + _START_SIZES[:count])
        columns = [
            lengths,
            _STARTS[:count],
            *(each[start:end] for each in (*key_pieces, *value_pieces, endings)),
        ]
        pieces = [b""] * (len(columns) * count)
        for position, column in enumerate(columns):
            pieces[position :: len(columns)] = column
        yield b"".join(pieces), count


def checksums_hold(data: bytes) -> Iterator[bool]:
    """For each batch of a fetch. Ask only about those that are whole."""
    end = 0
    while True:
        _, length, _, _, checksum = _FRONT.unpack_from(data, end)
        start, end = end + _FRONT.size, end + _UNCOUNTED + length
        yield google_crc32c.value(data[start:end]) == checksum


def _field(parts: Sequence[Any]) -> tuple[list[Sequence[bytes]], Ints]:
    """Keys or values as two pieces each, the length and the bytes; and how much the two take."""
    lengths = np.fromiter(map(length_hint, parts), np.int64, len(parts))
    sizes = lengths + np.searchsorted([1 << 6, 1 << 13, 1 << 20, 1 << 27], lengths, side="right") + 1
    if not lengths.all():
        lengths -= np.fromiter((part is None for part in parts), bool)  # a null has the length -1
        parts = [part or b"" for part in parts]
    return [_varints(lengths), parts], sizes


def _varints(numbers: Ints) -> list[bytes]:
    if numbers.max() < _TABLED:
        return list(_VARINTS.take(numbers).tolist())
    return [_VARINTS[number] if number < _TABLED else _varint(number) for number in numbers.tolist()]


def _ending(header: Header | None) -> bytes:
    if header is None:
        return _varint(0)
    return _varint(1) + b"".join(_varint(len(part)) + part for part in (header[0].encode(), header[1]))


def _cuts(ends: Ints, most_bytes: int) -> list[int]:
    """Where to cut records, given where each would end, so that the broker takes each batch."""
    cuts = [0]
    while (start := cuts[-1]) < len(ends):
        fitting = int(np.searchsorted(ends, most_bytes + (ends[start - 1] if start else 0)))
        cuts.append(min(max(fitting, start + 1), start + _TABLED))
    return cuts
