"""From JSON messages to one list of raw cells a field. What the cells hold is judged by `validation`."""

from codecs import BOM_UTF8
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple
from pydantic_core import from_json

from schemas.fields import MAX_MESSAGE_BYTES, MAX_NESTING
from stream.core.sieve import Sieve

REGISTRY_HEADER_BYTES = 5  # a zero, then the schema's id


class Unreadable(Exception):
    """A message has no fields to read. The text never quotes it."""


class Parser:
    """Reads the wanted fields of each message, and skips the rest without building it."""

    def __init__(self, sources: Mapping[str, str], left_out: Mapping[str, Any]) -> None:
        """`sources` gives each field's key or dotted path; `left_out`, its cell if that is not None."""
        self._sources = sources
        self._defaults = {source: left_out.get(field) for field, source in sources.items()}
        for source in sources.values():
            self._defaults.setdefault(source.partition(".")[0], None)
        names = {f"field{n}": key for n, key in enumerate(self._defaults)}
        fields = [(name, Any, self._defaults[key]) for name, key in names.items()]
        self._row = msgspec.defstruct("Row", fields, rename=names, gc=False)
        self._decode = msgspec.json.Decoder(self._row).decode
        self._cells: list[Any] = []

    def parse(self, messages: Sequence[bytes | None], sieve: Sieve) -> None:
        """Fill the sieve's cells, and reject the messages that are not JSON objects."""
        unreadable: dict[int, str] = {}
        # Freed only now and in one go, the last batch's cells leave their memory in order and in the cache.
        self._cells.clear()
        self._cells, width = self._parse_all(messages, unreadable), len(self._defaults)
        by_key = {key: self._cells[position::width] for position, key in enumerate(self._defaults)}
        sieve.cells = {field: _follow(source, by_key) for field, source in self._sources.items()}
        if unreadable:
            sieve.reject_each(unreadable, None)

    def _parse_all(self, messages: Sequence[bytes | None], unreadable: dict[int, str]) -> list[Any]:
        """Each message's cells in turn. Only one that the quick decoder stops at costs a Python step."""
        cells: list[Any] = []
        pending = iter(_without_suspects(messages))
        while len(cells) < len(messages) * len(self._defaults):
            try:
                deque(map(cells.extend, map(astuple, map(self._decode, pending))), maxlen=0)
            except msgspec.DecodeError:
                row = len(cells) // len(self._defaults)
                try:
                    cells += astuple(self._parse_one(messages[row]))
                except Unreadable as error:
                    unreadable[row] = str(error)
                    cells += self._defaults.values()
        return cells

    def _parse_one(self, message: bytes | None) -> Any:
        if not message:
            raise Unreadable("the message is empty")
        if len(message) > MAX_MESSAGE_BYTES:
            raise Unreadable(f"the message is over {MAX_MESSAGE_BYTES // 1024} KiB")
        if message[0] == 0:
            message = message[REGISTRY_HEADER_BYTES:]
            if not message.lstrip().startswith(b"{"):
                raise Unreadable("a schema registry frame that holds Avro or Protobuf; send JSON")
        try:
            text = message.removeprefix(BOM_UTF8).decode()
        except UnicodeDecodeError:
            raise Unreadable("the message is not UTF-8") from None
        if _shallow(message):
            with suppress(msgspec.DecodeError):
                return self._decode(text)
        return self._row(*map(_parse_whole(text).get, self._defaults, self._defaults.values()))


def _without_suspects(messages: Sequence[Any]) -> Sequence[bytes]:
    """Blank those that may break a limit or not be UTF-8: where it skips, the decoder minds neither."""
    with suppress(TypeError, UnicodeDecodeError):
        text, longest = b" ".join(messages), max(map(len, messages))
        readable = text.isascii() or text.decode()
        if readable and longest <= MAX_MESSAGE_BYTES and _few_brackets(text, longest):
            return messages
    fits = (
        each and len(each) <= MAX_MESSAGE_BYTES and each.isascii() and _shallow(each) for each in messages
    )
    return [each if fit else b"" for each, fit in zip(messages, fits, strict=True)]


def _few_brackets(text: bytes, longest: int) -> bool:
    """Whether no stretch as long as a message opens more objects and arrays than may be nested."""
    if longest <= 2 * MAX_NESTING:
        return True
    opens = np.flatnonzero(np.frombuffer(text, np.uint8) | (ord("{") - ord("[")) == ord("{"))
    return bool((opens[MAX_NESTING:] - opens[:-MAX_NESTING] >= longest).all())


def _shallow(message: bytes) -> bool:
    return len(message) <= 2 * MAX_NESTING or message.count(b"{") + message.count(b"[") <= MAX_NESTING


def _parse_whole(text: str) -> dict[str, Any]:
    """Slower, but it limits nesting, and lets NaN and 1e400 through so that their field can be named."""
    try:
        document = from_json(text)
    except ValueError as error:
        if str(error).startswith("recursion limit"):
            raise Unreadable(f"the message is nested over {MAX_NESTING} deep") from None
        raise Unreadable(f"invalid JSON: {error}") from None
    if not isinstance(document, dict):
        raise Unreadable("the message is not a JSON object")
    return document


def _follow(source: str, by_key: Mapping[str, Sequence[Any]]) -> Sequence[Any]:
    """The cells at a dotted path; where it leads nowhere, those under a key with that very name."""
    first, *rest = source.split(".")
    if not rest:
        return by_key[source]
    cells = by_key[first]
    for key in rest:
        cells = [cell.get(key, ...) if isinstance(cell, dict) else ... for cell in cells]
    return [flat if nested is ... else nested for nested, flat in zip(cells, by_key[source], strict=True)]
