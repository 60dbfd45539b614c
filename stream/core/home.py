"""One home partition: records in, and everything that they cause out."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby

from stream.core import commands, routing
from stream.core.aftermath import Aftermath
from stream.core.batch import Batch
from stream.core.outbox import Outbox
from stream.core.parcel import Parcel, Role
from stream.core.rules import Rules
from stream.core.run import Run
from stream.core.runs import LIVE, Runs
from stream.core.turns import in_turns


@dataclass
class Share:
    """One run's messages in a batch, by their kind."""

    good: dict[Role, Batch] = field(default_factory=dict)
    dead: dict[Role, Batch] = field(default_factory=dict)

    @property
    def started(self) -> int:
        return min(int(part["@timestamp"][0]) for part in (*self.good.values(), *self.dead.values()))


class Home:
    """Decides the cards whose home this is, and forwards the messages of all others."""

    def __init__(self, number: int, rules: Rules) -> None:
        self._number, self._rules = number, rules
        self._outbox = Outbox(number)
        self._aftermath = Aftermath(rules.terms, rules.decider.costs.currency, self._outbox)
        remember = max(rules.remember // rules.homes, 1)
        self._runs = Runs(
            lambda name: Run(rules.decider, remember, self._aftermath if name == LIVE else None)
        )

    def restore(self, role: Role, records: Mapping[bytes, bytes | None]) -> None:
        """Load the newest value of each key of a state topic: the ledger first, and history in parts."""
        self._runs.restore(role, records)

    def process(self, records: Batch, now: int, *, caught_up: bool) -> list[Parcel]:
        """The parcels must be committed all or none. If none, this object is ahead of them: discard it.

        Records have `@value`, the ORIGIN columns, `@kind` and `@ours`.
        """
        self._outbox.now = now
        if len(records):
            self._obey([*map(commands.decode, records["@value"][records["@kind"] == routing.COMMAND])], now)
            runs: dict[str, Share] = defaultdict(Share)
            for role in (Role.TRANSACTIONS, Role.LABELS):
                self._admit(role, records.where(records["@kind"] == routing.KINDS[role]), runs)
            for name, share in runs.items():
                self._work(self._runs.enter(name, share.started), share, now)
        if caught_up:
            self._runs.sweep(now)
        for unmatched in self._runs.give_up_labels(now if caught_up else None):
            self._outbox.unmatched(unmatched)
        for role, keys, values in self._runs.changes():
            self._outbox.add(Parcel(role, keys, values, self._number))
        return self._outbox.empty()

    def _admit(self, role: Role, records: Batch, runs: Mapping[str, Share]) -> None:
        """Check the records of one kind, send off those that don't stay here, and share out the rest."""
        if not len(records):
            return
        messages, rejects = self._rules.read(role, records)
        if len(rejects):
            self._outbox.dead_letters(rejects, self._rules.topics[role])
            for name, part in rejects.split_by("run"):
                runs[name or LIVE].dead[role] = part
        if len(messages):
            routing.address(messages)
            here = messages["@route"] % self._rules.homes == self._number
            if not here.all():
                self._outbox.add(routing.forward(messages.where(~here), role))
            for name, part in messages.where(here).split_by("run"):
                runs[name or LIVE].good[role] = part

    def _work(self, run: Run, share: Share, now: int) -> None:
        for role, dead in share.dead.items():
            (run.count_dead_labels if role is Role.LABELS else run.count_dead_transactions)(dead)
        transactions, labels = (share.good.get(role, Batch({})) for role in (Role.TRANSACTIONS, Role.LABELS))
        delicate: set[str] = set()
        if run.aftermath and len(labels):
            delicate.update(labels["@key"][run.aftermath.concerns(labels)])
        for undecided, heard in in_turns(transactions, labels, delicate):
            if len(undecided):
                self._outbox.decisions(run.decide(undecided, now), self._rules.decider)
            if len(heard):
                run.label(heard, now)

    def _obey(self, orders: list[commands.Command], now: int) -> None:
        for kind, alike in groupby(orders, type):
            live = self._runs.touch(LIVE)
            if kind is commands.Correction:
                live.correct([each for each in alike if isinstance(each, commands.Correction)])
            elif kind is commands.Seed:
                live.history.seed(
                    {each.card: each.history for each in alike if isinstance(each, commands.Seed)}, now
                )
            else:
                for order in alike:
                    self._obey_one(order, live, now)

    def _obey_one(self, order: commands.Command, live: Run, now: int) -> None:
        match order:
            case commands.Forget(card):
                self._runs.forget(card)
                self._outbox.act("forget", card_id=card)
            case commands.Block(card, reason):
                self._aftermath.blocks.impose(card, now)
                self._outbox.act("block", card_id=card, reason=reason)
            case commands.Unblock(card, reason):
                self._aftermath.blocks.lift(card)
                self._outbox.act("unblock", card_id=card, reason=reason)
            case commands.LabelsComplete(through):
                live.ledger.declare_complete(through)
            case commands.WrongDecisions():
                self._aftermath.tally(order)
            case commands.Redriven(transactions, labels):
                live.ledger.count(redriven_transactions=transactions, redriven_labels=labels)
