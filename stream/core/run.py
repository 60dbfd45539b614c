"""One stream of traffic, live or replayed: its decisions, its labels and its books."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from stream.core import labels
from stream.core.aftermath import Aftermath
from stream.core.batch import NO_TIME, Batch, Column, Ints
from stream.core.commands import Correction
from stream.core.decider import Decider
from stream.core.entries import ENTRY, INLINE, NEVER_LABELED, entries_for, first_of_each, keys_of, observed
from stream.core.features import derive
from stream.core.history import History
from stream.core.kept import Kept
from stream.core.ledger import Ledger
from stream.core.parcel import Role
from stream.core.policy import Payoffs
from stream.core.recent import Recent
from stream.core.sample import edges_of
from stream.core.waiting import Waiting

_DECISIONS_FOR_EACH_WAITING_LABEL = 10


class Run:
    """The worker has one of these for each run on each home partition, and a backtest has one."""

    def __init__(self, decider: Decider, remember: int, aftermath: Aftermath | None = None) -> None:
        """Only live traffic has an aftermath."""
        self._decider, self.aftermath = decider, aftermath
        training = decider.model.manifest.training
        self._edges = edges_of(training) if training else None
        self.recent = Recent(remember)
        self.waiting = Waiting(remember // _DECISIONS_FOR_EACH_WAITING_LABEL)
        self.history = History()
        self.ledger = Ledger()
        self._kept: list[Kept[Any]] = [self.waiting, *(aftermath.kept if aftermath else ())]

    def decide(self, transactions: Batch, now: int = 0) -> Batch:
        """Decide and book those transactions that are not repeats, and return them."""
        keys = keys_of(transactions)
        new = first_of_each(keys) & (self.recent.find(keys) < 0)
        if not new.all():
            self._book_one_each("duplicates", transactions["time"][~new])
            transactions, keys = transactions.where(new), keys[new]
        derive(transactions, self._decider.model.features, self.history, now)
        self._decider.decide(transactions)
        if self._edges is not None:
            self.ledger.sample(
                self._decider.model.name, transactions["@probability"], transactions["@matrix"], self._edges
            )
        if self.aftermath:
            self.aftermath.overrule(transactions)
        entries = self._record(transactions, keys)
        if self.waiting.items and (early := self.waiting.claim(keys)):
            heard = labels.batch_of(list(early.values()))
            heard["@timestamp"] = transactions["@timestamp"][list(early)]
            self.ledger.count(labels_waiting=-len(early))
            self._count_labels(entries[list(early)], len(early))
            self._relabel(entries[list(early)], heard)
        return transactions

    def label(self, heard: Batch, now: int) -> None:
        """Book each label against its decision, or hold it until that is made."""
        labels.rank(heard)
        keys = keys_of(heard)
        slots = self.recent.find(keys)
        if len(found := np.flatnonzero(slots >= 0)):
            best = found[labels.best_of_each(heard.take(found), slots[found])]
            before = self.recent.entries(slots[best])
            self._count_labels(before, len(found))
            self._relabel(before, heard.take(best))
        if len(unknown := np.flatnonzero(slots < 0)):
            self._hold(heard.take(unknown), keys[unknown], now)

    def correct(self, corrections: Sequence[Correction]) -> None:
        """Book labels that were matched against an archive. What we remember goes before what it says."""
        corrections = [each for each in corrections if self.ledger.admits(each.sequence)]
        if not corrections:
            return
        heard = labels.batch_of([each.label for each in corrections])
        heard["@timestamp"] = heard["labeled_at"]
        before = np.frombuffer(b"".join(each.entry for each in corrections), ENTRY).copy()
        before["model"] = [self.ledger.model_number(each.model) for each in corrections]
        pending = np.arange(len(before))
        while len(pending):  # one transaction's corrections go one at a time
            first = first_of_each(before["key"][pending])
            rows, pending = pending[first], pending[~first]
            slots = self.recent.find(before["key"][rows])
            self._relabel(np.where(slots >= 0, self.recent.entries(slots), before[rows]), heard.take(rows))
        self.ledger.count(corrections=len(corrections))

    def give_up_labels(self, now: int | None) -> Batch:
        """Of which one must be overdue."""
        unmatched = labels.batch_of(list(self.waiting.give_up(now)))
        self.ledger.count(labels_waiting=-len(unmatched), labels_unmatched=len(unmatched))
        return unmatched

    def forget(self, card: str) -> None:
        self.history.forget(card)
        erased = self.waiting.forget(card)
        self.ledger.count(labels_waiting=-erased, labels_superseded=erased)
        if self.aftermath:
            self.aftermath.blocks.remove(card)
            self.aftermath.retries.remove(card)

    def count_dead_transactions(self, rejects: Batch) -> None:
        timed = rejects["time"] != NO_TIME
        self._book_one_each("dead_letters", rejects["time"][timed])
        self.ledger.count(dead_letters=int((~timed).sum()))

    def count_dead_labels(self, rejects: Batch) -> None:
        self.ledger.count(labels_dead_letters=len(rejects))

    def changes(self) -> Iterator[tuple[Role, dict[str, bytes | None]]]:
        """State records for what changed since the last call. None deletes a key."""
        yield Role.LEDGER, dict(self.ledger.changes())
        yield Role.HISTORY, dict(self.history.changes())
        yield Role.JOURNAL, dict(self.recent.changes())
        yield from ((Role.JOURNAL, dict(kept.changes())) for kept in self._kept)

    def restore(self, role: Role, records: Mapping[str, Any]) -> None:
        """Load the newest value of each key that `changes` gave. Only history may come in parts."""
        if role is Role.HISTORY:
            self.history.restore(records.items())
        elif role is Role.LEDGER:
            for key, value in records.items():
                self.ledger.absorb(key, value)
        else:
            self.recent.restore(records)
            for kept in self._kept:
                kept.restore(records)

    def _book_one_each(self, figure: str, times: Ints) -> None:
        self.ledger.book(times, {figure: np.ones_like(times)})

    def _record(self, decided: Batch, keys: Column) -> Column:
        entries = entries_for(decided, keys, self._decider.costs)
        entries["model"] = self.ledger.model_number(self._decider.model.name)
        if self.aftermath:
            entries["hold"] = self.aftermath.hold(decided)
        self.recent.add(entries)

        alert, refund = decided["@alert"], decided["@worth"] < 0
        # What could not be scored was alerted on, as if it were certain fraud.
        expected = Payoffs(entries["if_fraud"], entries["if_genuine"]).expected(
            np.fmin(decided["@probability"], 1)
        )
        figures = {
            "alerts": alert,
            "permits": ~alert,
            "refunds": refund,
            "expected_profit": expected * ~refund,
        }
        self.ledger.book(decided["time"], figures | observed(entries), entries["model"])
        self.ledger.count(labels_booked=int((entries["labeled_at"] == INLINE).sum()))
        return entries

    def _count_labels(self, entries: Column, heard: int) -> None:
        """A decision has one booked label. Each further one is superseded, or supersedes another."""
        first = int((entries["labeled_at"] == NEVER_LABELED).sum())
        self.ledger.count(labels_booked=first, labels_superseded=heard - first)

    def _relabel(self, before: Column, heard: Batch) -> None:
        """Apply one label to each of these decisions."""
        after = labels.revised(before, heard)
        changed = labels.differs(before, after)
        before, after = before[changed], after[changed]
        if self.aftermath and len(after):
            self.aftermath.follow(before, after, heard.where(changed), self.ledger.marks.models)
        self.recent.add(after)
        was, now = observed(before), observed(after)
        swing = {name: now[name].astype(np.int64) - was[name] for name in now}
        self.ledger.book(after["time"], swing, after["model"])

    def _hold(self, heard: Batch, keys: Column, now: int) -> None:
        before = len(self.waiting.items)
        standing = labels.batch_of(self.waiting.hold(heard, keys, now))
        more = len(self.waiting.items) - before
        self.ledger.count(labels_waiting=more, labels_superseded=len(heard) - more)
        if self.aftermath:  # a chargeback blocks its card at once, however long ago the payment was
            self.aftermath.weigh(heard, standing["fraud"] == 1, standing["labeled_at"])
