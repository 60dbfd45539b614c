"""The dead letters a page at a time, with a note on each page of which ones have been redriven."""

from collections.abc import AsyncIterator, Iterable
from contextlib import suppress

import msgspec
import numpy as np
from aiokafka import TopicPartition
from pydantic import ValidationError

from schemas.dead_letter import DeadLetter
from stream.core.parcel import Parcel, Role
from stream.kafka.compacted import read_compacted
from stream.kafka.cursor import Cursor, Record
from stream.kafka.reader import OutOfRange, Reader

PAGE = 8192  # offsets; part of the state's format


class Note(msgspec.Struct, array_like=True):
    done: bytes = bytes(PAGE // 8)  # a bit for each offset
    newest: int = 0  # timestamp; a later letter at a marked offset is of a topic that was made anew
    sent: int = 0  # ever, so also those whose letters are gone


class Page:
    """`pending` are the live dead letters that are not done, by their place in the page."""

    def __init__(self, key: bytes, note: Note, records: list[Record]) -> None:
        self._key, self._sent = key, note.sent
        self._newest = max(record.timestamp for record in records)
        self._done = np.zeros(PAGE, bool)
        self.pending: dict[int, DeadLetter] = {}
        marked = np.unpackbits(np.frombuffer(note.done, np.uint8)).tolist()
        for record in records:
            place = record.offset % PAGE
            if marked[place] and record.timestamp <= note.newest:
                self._done[place] = True
                continue
            with suppress(ValidationError):  # the topic may carry other output too
                if not (letter := DeadLetter.model_validate_json(record.value or b"")).run:
                    self.pending[place] = letter

    def note(self, places: list[int]) -> Parcel:
        """The record which says that these are done too."""
        self._done[places] = True
        note = Note(np.packbits(self._done).tobytes(), self._newest, self._sent + len(places))
        return Parcel(Role.REDRIVEN, [self._key], [msgspec.msgpack.encode(note)], 0)


class DeadLetters:
    def __init__(self, reader: Reader, notes: dict[bytes, Note], ends: dict[TopicPartition, int]) -> None:
        self._reader, self._notes, self._ends = reader, notes, ends
        self.sent_before = sum(note.sent for note in notes.values())

    @classmethod
    async def read(
        cls, reader: Reader, notes_topic: str, partitions: Iterable[TopicPartition]
    ) -> "DeadLetters":
        """As they stand now. Any that come later are for the next redrive."""
        stored = await read_compacted(reader, TopicPartition(notes_topic, 0))
        notes = {key: msgspec.msgpack.decode(value, type=Note) for key, value in stored.items()}
        return cls(reader, notes, {each: await reader.latest(each) for each in partitions})

    async def pages(self) -> AsyncIterator[tuple[Page, int, int]]:
        """Each with how many offsets are then behind us, of how many."""
        behind, total = 0, sum(self._ends.values())
        for at, end in self._ends.items():
            cursor = Cursor(at, await self._reader.earliest(at))
            while cursor.position < end:
                number = cursor.position // PAGE
                stop = min((number + 1) * PAGE, end)
                try:
                    records = await self._up_to(stop, cursor)
                except OutOfRange:  # retention has overtaken us
                    cursor = Cursor(at, await self._reader.earliest(at))
                    continue
                if records:
                    key = f"{at.topic}/{at.partition}/{number}".encode()
                    yield Page(key, self._notes.get(key, Note()), records), behind + stop, total
            behind += end

    async def _up_to(self, stop: int, cursor: Cursor) -> list[Record]:
        records: list[Record] = []
        while cursor.position < stop:
            if not cursor.peek(1) and cursor.position < stop:
                await self._reader.fetch([cursor])
            taken = [record for record in cursor.peek(PAGE) if record.offset < stop]
            cursor.advance(len(taken))
            records += taken
        return records
