"""The core with no broker: a home partition that is handed messages, and keeps what it sends."""

import json
from collections import defaultdict

import numpy as np

from schemas.column_map import ColumnMap
from schemas.costs import Costs
from stream.core import commands, figures, routing
from stream.core.aftermath import Terms
from stream.core.batch import SECOND, Batch, objects
from stream.core.blobs import as_arrow
from stream.core.decider import Decider
from stream.core.home import Home
from stream.core.model import Model
from stream.core.parcel import Role
from stream.core.rules import Rules
from stream.core.runs import LIVE, books
from stream.core.tokens import Tokeniser
from tests.models import first_feature_model

NOON = 1_767_268_800  # 2026-01-01T12:00:00Z
TERMS = Terms(hold=900 * SECOND, retry=600 * SECOND, retrain_after=3)
MODEL = Model(first_feature_model())


class Label(dict):
    pass


def _kind(message):
    if isinstance(message, commands.Command):
        return routing.COMMAND
    return routing.LABEL if isinstance(message, Label) else routing.TRANSACTION


def _value(message):
    if isinstance(message, commands.Command):
        return commands.encode(message)
    return json.dumps(message).encode() if isinstance(message, dict) else message


def messages_in(parcel):
    return list(zip(as_arrow(parcel.keys).to_pylist(), as_arrow(parcel.values).to_pylist(), strict=True))


class Desk:
    def __init__(self, model=MODEL, costs=None, tokeniser=None, columns=None, remember=10_000):
        self._model, self._remember = model, remember
        self._tokeniser, self._columns = tokeniser or Tokeniser(), columns or ColumnMap()
        self.sent = defaultdict(list)
        self.stored = defaultdict(dict)
        self._offset = 0
        self.restart(costs)

    def restart(self, costs=None, model=None):
        """Keep nothing but the compacted topics."""
        self.costs, self._model = costs or Costs(), model or self._model
        topics = {role: str(role) for role in Role}
        decider = Decider(self._model, self.costs)
        self.home = Home(0, Rules(decider, self._tokeniser, self._columns, topics, 1, TERMS, self._remember))
        for role in (Role.LEDGER, Role.JOURNAL, Role.HISTORY):
            self.home.restore(role, self.stored[role])
        return self

    def feed(self, *messages, now=NOON, caught_up=True, ours=False, timestamps=None):
        """One batch. A `Label` is from the labels topic."""
        count = len(messages)
        self._offset += count
        records = {
            "@value": objects(map(_value, messages)),
            "@kind": np.array(list(map(_kind, messages)), np.int8),
            "@ours": np.full(count, ours),
            "@partition": np.zeros(count, int),
            "@offset": np.arange(self._offset - count, self._offset),
            "@timestamp": np.array(timestamps or [now] * count, int) * SECOND,
        }
        for parcel in self.home.process(Batch(records), now * SECOND, caught_up=caught_up):
            for key, value in messages_in(parcel):
                self._keep(parcel.role, key, value)
        return self

    def _keep(self, role, key, value):
        if role.is_state:
            self.stored[role][key] = value
            if value is None:
                del self.stored[role][key]
        elif role is Role.REROUTED:
            self.sent[role].append(commands.decode(value))
        else:
            self.sent[role].append(json.loads(value))

    @property
    def decisions(self):
        return self.sent[Role.ALERTS] + self.sent[Role.PERMITS]

    @property
    def dead_letters(self):
        return self.sent[Role.DEAD_LETTERS]

    @property
    def ledgers(self):
        return books(self.stored[Role.LEDGER].items())

    def report(self, run=LIVE):
        return figures.report(self.ledgers[run], self.costs).model_dump(mode="json")


def payment(id_="t1", risk=0.0, **fields):
    return {"transaction_id": id_, "risk": risk, **fields}


def label(id_="t1", fraud=True, **fields):
    return Label(transaction_id=id_, fraud=fraud, **fields)
