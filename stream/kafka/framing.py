"""Kafka's record batch, version 2: building one, and checking one's sum.

aiokafka's builder takes a call for each record, and its wheels compute CRC-32C without the processor's
instruction for it. Together that came to a sixth of the worker's time.
"""

import struct
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import google_crc32c
import numpy as np
import pyarrow as pa
from aiokafka.record.util import encode_varint

from stream.core.batch import Column, Ints
from stream.core.blobs import Array, as_arrow, joined, offsets_of, sizes_of
from stream.core.parcel import Header

_FRONT = struct.Struct(">qiibI")  # base offset, length of the rest, leader epoch, version, checksum
_SUMMED = struct.Struct(">hiqqqhii")  # attributes, last offset, two timestamps, the producer's three, count
UNCOUNTED = 12  # the bytes up to and including the length
_TRANSACTIONAL = 0x10
_TABLED = 8192  # numbers whose varint we look up; also the most records in a batch
_MOST_BEFORE_KEY = 10


def _varint(number: int) -> bytes:
    encoded = bytearray()
    encode_varint(number, encoded.append)
    return bytes(encoded)


_VARINTS = as_arrow([*map(_varint, range(-1, _TABLED))])
# No attributes, the batch's timestamp, then the offset.
_STARTS = as_arrow([b"\0\0" + offset for offset in _VARINTS[1:].to_pylist()])


Pieces = list[bytes | memoryview]


class RecordBatch(NamedTuple):
    records: Column  # their bytes
    size: int  # how many they are
    timestamp: int

    def sealed(self, transactional_id: str | None, producer_id: int, epoch: int, sequence: int) -> Pieces:
        attributes, times = _TRANSACTIONAL * bool(transactional_id), (self.timestamp, self.timestamp)
        summed = _SUMMED.pack(attributes, self.size - 1, *times, producer_id, epoch, sequence, self.size)
        length = _FRONT.size - UNCOUNTED + len(summed) + len(self.records)
        checksum = google_crc32c.extend(google_crc32c.value(summed), self.records)
        return [_FRONT.pack(0, length, -1, 2, checksum), summed, self.records.data]


def framed(
    places: Ints, keys: Array, values: Array, endings: Array, most_bytes: int
) -> Iterator[tuple[int, Column, int]]:
    """Each batch's place, the bytes of its records, and how many they are. `places` must not fall."""
    pieces = [_varints(_lengths(keys)), keys, _varints(_lengths(values)), values, endings]
    sizes = sum(map(sizes_of, pieces[1:]), sizes_of(pieces[0]))
    cuts = _cuts(places, np.cumsum(sizes + _MOST_BEFORE_KEY), most_bytes)
    starts = _STARTS.take(np.arange(len(places)) - np.repeat(cuts[:-1], np.diff(cuts)))
    lengths = _varints(sizes + sizes_of(starts))
    records = joined(lengths, starts, *pieces)
    data, offsets = np.frombuffer(records.buffers()[2], np.uint8), offsets_of(records)
    for start, end in pairwise(cuts):
        yield int(places[start]), data[offsets[start] : offsets[end]], end - start


@lru_cache
def ending(header: Header | None) -> bytes:
    """What follows a record's value."""
    if header is None:
        return _varint(0)
    return _varint(1) + b"".join(_varint(len(part)) + part for part in (header[0].encode(), header[1]))


def checksums_hold(data: bytes) -> Iterator[bool]:
    """For each batch of a fetch. Ask only about those that are whole."""
    view, end = np.frombuffer(data, np.uint8), 0
    while True:
        _, length, _, _, checksum = _FRONT.unpack_from(data, end)
        start, end = end + _FRONT.size, end + UNCOUNTED + length
        yield google_crc32c.value(view[start:end]) == checksum


def _lengths(parts: Array) -> Column:
    """A null has the length -1."""
    return sizes_of(parts) - (parts.is_null().to_numpy(zero_copy_only=False) if parts.null_count else 0)


def _varints(numbers: Column) -> Array:
    table, rows = _VARINTS, numbers + 1
    if len(large := np.flatnonzero(numbers >= _TABLED)):
        rows[large] = len(table) + np.arange(len(large))
        table = pa.concat_arrays([table, as_arrow([*map(_varint, numbers[large].tolist())])])
    return table.take(rows)


def _cuts(places: Ints, ends: Ints, most_bytes: int) -> list[int]:
    """Where to cut records, given where each would end, so that the broker takes each batch."""
    cuts = [0]
    while (start := cuts[-1]) < len(ends):
        fitting = int(ends.searchsorted(most_bytes + (ends[start - 1] if start else 0)))
        alike = int(places.searchsorted(places[start], side="right"))
        cuts.append(min(max(fitting, start + 1), alike, start + _TABLED))
    return cuts
