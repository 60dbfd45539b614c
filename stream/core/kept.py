"""A small map that is journaled one key at a time."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from typing import Generic, TypeVar

import msgspec

V = TypeVar("V")


class Kept(Generic[V]):
    """Read `items` freely, but change it only through `put` and `remove`."""

    def __init__(self, name: str, value: type[V]) -> None:
        self.items: OrderedDict[str, V] = OrderedDict()
        self._prefix = f"{name}/"
        self._decode = msgspec.msgpack.Decoder(value).decode
        self._changed: set[str] = set()

    def put(self, key: str, value: V) -> None:
        self.items[key] = value
        self._changed.add(key)

    def remove(self, key: str) -> V | None:
        if key in self.items:
            self._changed.add(key)
        return self.items.pop(key, None)

    def changes(self) -> Iterator[tuple[str, bytes | None]]:
        for key in self._changed:
            yield self._prefix + key, msgspec.msgpack.encode(self.items[key]) if key in self.items else None
        self._changed.clear()

    def restore(self, records: Mapping[str, bytes]) -> None:
        """Pick this map's own from a run's journal records."""
        for key, value in records.items():
            if key.startswith(self._prefix):
                self.items[key.removeprefix(self._prefix)] = self._decode(value)
