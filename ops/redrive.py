"""Submits the records behind dead letters again, each once.

They go straight to their homes, checked and tokenised, as if a worker had forwarded them. So no card number
is written again, no other reader of the input sees a copy, and an id made from a position stays the same.
"""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

import numpy as np
from aiokafka import TopicPartition
from aiokafka.errors import ProducerFenced

from ops.books import Books
from ops.dead_letters import DeadLetters, Page
from schemas.column_map import ColumnMap
from schemas.deployment import Deployment
from schemas.refusal import Refusal
from stream import topics
from stream.core import routing
from stream.core.batch import Batch, Ints
from stream.core.commands import Redriven
from stream.core.intake import Intake, LabelIntake, TransactionIntake
from stream.core.ledger import Ledger
from stream.core.parcel import Parcel, Role
from stream.core.runs import LIVE
from stream.core.tokens import Tokeniser
from stream.inbox import Inbox
from stream.kafka.admin import Admin
from stream.kafka.reader import Reader
from stream.kafka.writer import Writer
from stream.settings import Place

_STRIDE = 2048  # records read at a time; over a longer gap it is quicker to fetch anew
_FETCH_BYTES = 512 << 10

Intakes = dict[tuple[Role, bool], Intake]  # by whether a record is `@ours`


@dataclass
class Outcome:
    sent: Counter[Role] = field(default_factory=Counter)
    bad: Counter[tuple[Role, str | None, str]] = field(default_factory=Counter)  # by field and reason
    records_gone: int = 0
    letters_gone: int = 0


def intakes_for(workers: Deployment, tokeniser: Tokeniser, columns: ColumnMap) -> Intakes:
    if tokeniser.fingerprint != workers.key_fingerprint:
        raise Refusal(
            "FRAUDGATE_CARD_KEY or FRAUDGATE_CARD_IDS_ARE_TOKENS is not as the workers have it; "
            "give the same here, and restart the workers with it first if it is new"
        )
    columns.check_names(feature.name for feature in workers.features)
    intakes: Intakes = {}
    for ours, names in ((True, ColumnMap()), (False, columns)):
        intakes[Role.TRANSACTIONS, ours] = TransactionIntake(
            workers.features, workers.costs, tokeniser, names
        )
        intakes[Role.LABELS, ours] = LabelIntake(tokeniser, names)
    return intakes


async def redrive(
    place: Place, admin: Admin, books: Books, intakes: Intakes, progress: Callable[[int, int], None]
) -> Outcome:
    names, total = topics.names(place), books.totals().get(LIVE, Ledger()).total
    if (topic := names[Role.DEAD_LETTERS]) not in {
        each.topics[Role.DEAD_LETTERS] for each in books.deployment
    }:
        raise Refusal(f"no worker has sent dead letters to {topic}; give their --dead-letters-topic")
    roles = {each.topics[role]: role for each in books.deployment for role in topics.INPUTS}
    counts = await admin.partition_counts([topic, *roles])
    batch_bytes = await topics.check_settings(admin, names)
    written = {role: names[role] for role in (Role.REROUTED, Role.REDRIVEN)}
    # The writer comes first: it ends any earlier redrive, and the notes are then final.
    async with (
        Writer.open(place, written, batch_bytes, f"{place.prefix}.redrive") as writer,
        Reader.open(place, _FETCH_BYTES) as reader,
    ):
        partitions = [TopicPartition(topic, number) for number in range(counts.get(topic, 0))]
        letters = await DeadLetters.read(reader, names[Role.REDRIVEN], partitions)
        if letters.sent_before < total["redriven_transactions"] + total["redriven_labels"]:
            raise Refusal(f"{names[Role.REDRIVEN]} has lost what was redriven before; restore that topic")
        outcome = await _Redrive(reader, writer, intakes, roles, counts).run(letters, progress)
    seen = letters.sent_before + outcome.sent.total() + outcome.bad.total() + outcome.records_gone
    outcome.letters_gone = max(total["dead_letters"] + total["labels_dead_letters"] - seen, 0)
    return outcome


@dataclass
class _Redrive:
    reader: Reader
    writer: Writer
    intakes: Intakes
    roles: dict[str, Role]  # of every topic that the deployment has read
    partitions: dict[str, int]
    outcome: Outcome = field(default_factory=Outcome)

    async def run(self, letters: DeadLetters, progress: Callable[[int, int], None]) -> Outcome:
        try:
            async for page, behind, total in letters.pages():
                await self._submit(page)
                progress(behind, total)
        except ProducerFenced:
            raise Refusal("another redrive has started, and goes on from here") from None
        return self.outcome

    async def _submit(self, page: Page) -> None:
        """The records, their count for the books and the page's note commit all or none."""
        parcels: list[Parcel] = []
        sent: Counter[Role] = Counter()
        done: list[int] = []
        for source, places in self._by_source(page).items():
            role = self.roles[source.topic]
            async for messages in self._mended(role, source, np.array(sorted(places))):
                routing.address(messages)
                parcels.append(routing.forward(messages, role))
                sent[role] += len(messages)
                done += map(places.__getitem__, messages["@offset"].tolist())
        if done:
            count = routing.order([Redriven(sent[Role.TRANSACTIONS], sent[Role.LABELS])], 0)
            await self.writer.commit(await self.writer.pack([*parcels, count, page.note(done)]))
            self.outcome.sent += sent

    def _by_source(self, page: Page) -> dict[TopicPartition, dict[int, int]]:
        """For each input partition, the offsets that the letters point to, and the letters' places."""
        places: dict[TopicPartition, dict[int, int]] = defaultdict(dict)
        for place, letter in page.pending.items():
            if letter.topic in self.roles:  # else it is of another deployment that shares the topic
                places[TopicPartition(letter.topic, letter.partition)][letter.offset] = place
        return places

    async def _mended(self, role: Role, source: TopicPartition, offsets: Ints) -> AsyncIterator[Batch]:
        """Those of the records that now pass. The others are counted."""
        self.outcome.records_gone += len(offsets)
        async for records in self._fetch(role, source, offsets):
            self.outcome.records_gone -= len(records)
            for ours, part in records.split_by("@ours"):
                sieve = self.intakes[role, ours].read(part)
                if len(rejects := sieve.rejects):
                    # What follows a colon is a place in one message.
                    causes = zip(rejects["@field"], rejects["@reason"], strict=True)
                    self.outcome.bad.update((role, name, why.partition(":")[0]) for name, why in causes)
                if len(sieve.batch):
                    yield sieve.batch

    async def _fetch(self, role: Role, source: TopicPartition, wanted: Ints) -> AsyncIterator[Batch]:
        """The records at those of these sorted offsets that still exist."""
        if source.partition >= self.partitions.get(source.topic, 0):
            return
        first, end = await self.reader.earliest(source), await self.reader.latest(source)
        wanted, inbox = wanted[(first <= wanted) & (wanted < end)], None
        while len(wanted):
            if not inbox or wanted[0] - inbox.offsets[source] > _STRIDE:
                inbox = Inbox(self.reader, {source: int(wanted[0])}, accept_gap=True)
                await inbox.follow([(role, source)])
            records = await inbox.receive(_STRIDE)
            if len(records) and len(found := records.where(np.isin(records["@offset"], wanted))):
                yield found
            wanted = wanted[wanted >= inbox.offsets[source]]
