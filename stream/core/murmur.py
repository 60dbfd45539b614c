"""The hash of Java's default partitioner, for many keys at once. A library's call for each costs 125 ns."""

import numpy as np

from stream.core.batch import Ints
from stream.core.blobs import Array, Parts, as_arrow, offsets_of, sizes_of

_SEED, _MIX = np.uint32(0x9747B28C), np.uint32(0x5BD1E995)
_USUAL_BYTES = 64
_TAILS = np.array([0, 0xFF, 0xFFFF, 0xFFFFFF], np.uint32)


def route(keys: Parts) -> Ints:
    """MurmurHash2 without its sign. Modulo a topic's partitions, it is where Java would send each key."""
    array = as_arrow(keys)
    long = sizes_of(array) > _USUAL_BYTES
    if not long.any():
        return _hashes(array)
    routes = np.empty(len(array), np.int64)
    routes[long], routes[~long] = _hashes(array.filter(long)), _hashes(array.filter(~long))
    return routes


def _hashes(array: Array) -> Ints:
    """One step mixes the next word of every key, so each costs as much as the longest."""
    text = b"".join([array.buffers()[2], bytes(4)])
    word_at = np.ndarray(len(text) - 3, "<u4", text, strides=1)  # by the byte at which it starts
    starts, lengths = offsets_of(array)[:-1], sizes_of(array)
    whole, rest = lengths & ~3, lengths & 3

    places = np.arange(0, whole.max(initial=0), 4)[:, None]
    inside = places < whole
    words = word_at[(starts + places) * inside] * _MIX
    words = (words ^ words >> 24) * (_MIX * inside)
    hashes = _SEED ^ lengths.astype(np.uint32)
    for factor, word in zip(np.where(inside, _MIX, 1), words, strict=True):  # a shorter key's stays as it is
        hashes = hashes * factor ^ word

    hashes = (hashes ^ word_at[starts + whole] & _TAILS[rest]) * np.where(rest, _MIX, 1)
    hashes = (hashes ^ hashes >> 13) * _MIX
    return np.asarray((hashes ^ hashes >> 15) & 0x7FFFFFFF, np.int64)
