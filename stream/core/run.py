"""One stream of traffic, live or replayed: its decisions, its labels and its books."""

from collections.abc import Iterator, Mapping

import numpy as np

from stream.core import labels, policy
from stream.core.batch import NO_TIME, Batch, Column, Ints
from stream.core.decider import Decider
from stream.core.encoding import encode_messages
from stream.core.ledger import Ledger
from stream.core.parcel import Role
from stream.core.recent import ENTRY, Recent, first_of_each, keys_of
from stream.core.waiting import Waiting

_DECISIONS_FOR_EACH_WAITING_LABEL = 10
_WAITING = "waiting/"


class Run:
    """The worker has one of these for each run on each home partition, and a backtest has one."""

    def __init__(self, decider: Decider, remember: int) -> None:
        self._decider = decider
        self.recent = Recent(remember)
        self.waiting = Waiting(remember // _DECISIONS_FOR_EACH_WAITING_LABEL)
        self.ledger = Ledger()

    def decide(self, transactions: Batch) -> Batch:
        """Decide and book those transactions that are not repeats, and return them."""
        keys = keys_of(transactions)
        new = first_of_each(keys) & (self.recent.find(keys) < 0)
        if not new.all():
            self._book_one_each("duplicates", transactions["time"][~new])
            transactions, keys = transactions.where(new), keys[new]
        self._decider.decide(transactions)
        entries = self._record(transactions, keys)
        if self.waiting:
            rows, early = self.waiting.claim(keys)
            self.ledger.count(labels_waiting=-len(early))
            self._relabel(entries[rows], early)
        return transactions

    def label(self, messages: Batch, now: int) -> None:
        """Book each label against its decision, or hold it until that is made."""
        ranked = labels.ranked(messages)
        slots = self.recent.find(ranked["key"])
        found = slots >= 0
        if found.any():
            best = labels.best_of_each(ranked[found], slots[found])
            self.ledger.count(labels_superseded=int(found.sum()) - len(best))
            self._relabel(self.recent.entries(slots[found][best]), ranked[found][best])
        if not found.all():
            messages["labeled_at"] = ranked["labeled_at"]
            before = len(self.waiting)
            self.waiting.hold(ranked[~found], encode_messages(messages.where(~found)), now)
            more = len(self.waiting) - before
            self.ledger.count(labels_waiting=more, labels_superseded=int((~found).sum()) - more)

    def give_up_labels(self, now: int | None) -> list[bytes]:
        """The labels that have waited too long, or are too many, as messages."""
        messages = list(self.waiting.give_up(now))
        self.ledger.count(labels_waiting=-len(messages), labels_unmatched=len(messages))
        return messages

    def count_dead_transactions(self, rejects: Batch) -> None:
        timed = rejects["time"] != NO_TIME
        self._book_one_each("dead_letters", rejects["time"][timed])
        self.ledger.count(dead_letters=int((~timed).sum()))

    def count_dead_labels(self, rejects: Batch) -> None:
        self.ledger.count(labels_dead_letters=len(rejects))

    def changes(self) -> Iterator[tuple[Role, str, bytes | None]]:
        """State records for what changed since the last call. None deletes a key."""
        yield from ((Role.LEDGER, key, value) for key, value in self.ledger.changes())
        yield from ((Role.JOURNAL, key, value) for key, value in self.recent.changes())
        yield from ((Role.JOURNAL, _WAITING + key, value) for key, value in self.waiting.changes())

    def restore(self, role: Role, records: Mapping[str, bytes]) -> None:
        """Load the newest value of each key that `changes` gave for one topic."""
        if role is Role.LEDGER:
            for key, value in records.items():
                self.ledger.absorb(key, value)
        elif role is Role.JOURNAL:
            waiting = {key for key in records if key.startswith(_WAITING)}
            self.waiting.restore((key.removeprefix(_WAITING), records[key]) for key in waiting)
            self.recent.restore(records[key] for key in records.keys() - waiting)

    def _book_one_each(self, figure: str, times: Ints) -> None:
        self.ledger.book(times, {figure: np.ones_like(times)})

    def _record(self, decided: Batch, keys: Column) -> Column:
        alert, refund, costs = decided["@alert"], decided["@refund"], self._decider.costs
        chosen = policy.payoffs(alert, decided["@worth"], costs)
        permitted = policy.payoffs(False, decided["@worth"], costs)
        inline = ~np.isnan(decided["fraud"])

        entries = np.zeros(len(keys), ENTRY)
        entries["key"], entries["time"] = keys, decided["time"]
        entries["alert"], entries["refund"] = alert, refund
        entries["if_fraud"], entries["if_genuine"] = chosen
        entries["permit_if_fraud"], entries["permit_if_genuine"] = permitted
        entries["verdict"] = labels.verdicts(decided["fraud"])
        entries["labeled_at"] = np.where(inline, labels.INLINE, labels.NEVER_LABELED)
        self.recent.add(entries)

        # What could not be scored was alerted on, as if it were certain fraud.
        expected = chosen.expected(np.fmin(decided["@probability"], 1)) * ~refund
        figures = {"alerts": alert, "permits": ~alert, "refunds": refund, "expected_profit": expected}
        self.ledger.book(decided["time"], figures | labels.observed(entries))
        self.ledger.count(labels_booked=int(inline.sum()))
        return entries

    def _relabel(self, before: Column, new: Column) -> None:
        """Let one new label for each of these decisions replace the one that it has, if that is older."""
        first = int((before["labeled_at"] == labels.NEVER_LABELED).sum())
        self.ledger.count(labels_booked=first, labels_superseded=len(new) - first)
        wins = labels.outranks(new, before)
        before = before[wins]
        after = before.copy()
        for field in ("verdict", "labeled_at", "tiebreak"):
            after[field] = new[field][wins]
        self.recent.add(after)
        was, now = labels.observed(before), labels.observed(after)
        self.ledger.book(after["time"], {name: now[name].astype(np.int64) - was[name] for name in now})
