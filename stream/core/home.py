"""One home partition: records in, and everything that they cause out."""

from collections.abc import Iterator, Mapping

from stream.core import routing
from stream.core.batch import Batch, objects
from stream.core.encoding import encode_dead_letters, encode_decisions
from stream.core.parcel import Parcel, Role
from stream.core.rules import Rules
from stream.core.run import Run
from stream.core.runs import Runs


class Home:
    """Decides the cards whose home this is, and forwards the messages of all others."""

    def __init__(self, number: int, rules: Rules, stored: Mapping[Role, Mapping[bytes, bytes]]) -> None:
        """`stored` has the newest value of each key that this home has sent to its state topics."""
        self._number = number
        self._rules = rules
        self._runs = Runs(lambda: Run(rules.decider, max(rules.remember // rules.homes, 1)), stored)

    def process(self, records: Batch, now: int, *, caught_up: bool) -> list[Parcel]:
        """The parcels must be committed all or none. If none, this object is ahead of them: discard it.

        Records have `@value`, the ORIGIN columns, `@label` if they are labels, and `@ours`.
        """
        parcels: list[Parcel] = []
        if len(records):
            for run, transactions in self._admit(
                Role.TRANSACTIONS, records.where(~records["@label"]), parcels
            ):
                parcels += self._publish(run.decide(transactions))
            for run, labels in self._admit(Role.LABELS, records.where(records["@label"]), parcels):
                run.label(labels, now)
        clock = now if caught_up else None
        for run in self._runs.overdue(clock):
            parcels.append(self._unkeyed(Role.UNMATCHED_LABELS, run.give_up_labels(clock)))
        for role, changes in self._runs.changes().items():
            parcels.append(Parcel(role, list(changes), list(changes.values()), self._number))
        return [parcel for parcel in parcels if parcel.values]

    def _admit(self, role: Role, records: Batch, parcels: list[Parcel]) -> Iterator[tuple[Run, Batch]]:
        """Check the records, add parcels for those that don't stay here, and give the rest by run."""
        if not len(records):
            return
        messages, rejects = self._rules.read(role, records)
        if len(rejects):
            parcels.append(
                self._unkeyed(Role.DEAD_LETTERS, encode_dead_letters(rejects, self._rules.topics[role]))
            )
            for run, dead in self._runs.split(rejects):
                (run.count_dead_labels if role is Role.LABELS else run.count_dead_transactions)(dead)
        if len(messages):
            routing.address(messages)
            here = messages["@route"] % self._rules.homes == self._number
            if not here.all():
                parcels.append(routing.forward(messages.where(~here), role))
            yield from self._runs.split(messages.where(here))

    def _publish(self, decided: Batch) -> Iterator[Parcel]:
        values = objects(encode_decisions(decided, self._rules.decider.model), len(decided))
        for role, rows in ((Role.ALERTS, decided["@alert"]), (Role.PERMITS, ~decided["@alert"])):
            yield Parcel(role, decided["@key"][rows].tolist(), values[rows].tolist(), decided["@route"][rows])

    def _unkeyed(self, role: Role, values: list[bytes]) -> Parcel:
        return Parcel(role, [None] * len(values), values, self._number)
