"""A desk that takes labels as bytes too, and can have every message arrive at the wrong home first."""

from collections import defaultdict
from itertools import chain

import numpy as np

from stream.core import routing
from stream.core.batch import SECOND, Batch, objects
from stream.core.decider import Decider
from stream.core.home import Home
from stream.core.parcel import Role
from stream.core.rules import Rules
from stream.core.runs import books
from tests.stream.core.desk import NOON, TERMS, Desk, messages_in


class RawDesk(Desk):
    def __init__(self, model, costs, tokeniser, columns, hop):
        super().__init__(model, costs, tokeniser, columns)
        self.next_offset = 0
        rules = Rules(
            Decider(model, costs), tokeniser, columns, {role: str(role) for role in Role}, 2, TERMS, 1
        )
        self._elsewhere = Home(2, rules) if hop else None  # no card's home
        self._stored_elsewhere = defaultdict(dict)

    @property
    def ledgers(self):
        return books(chain(self.stored[Role.LEDGER].items(), self._stored_elsewhere[Role.LEDGER].items()))

    def feed_raw(self, transactions, labels):
        """One batch, in which the labels are a second younger than the transactions."""
        kinds = np.repeat([routing.TRANSACTION, routing.LABEL], [len(transactions), len(labels)])
        records = {
            "@value": objects([*transactions, *labels]),
            "@kind": kinds.astype(np.int8),
            "@ours": np.zeros(len(kinds), bool),
            "@partition": np.zeros(len(kinds), int),
            "@offset": self.next_offset + np.arange(len(kinds)),
            "@timestamp": (NOON + (kinds == routing.LABEL)) * SECOND,
        }
        self.next_offset += len(kinds)
        for role, key, value in _sent(self.home, self._hop(records) if self._elsewhere else records):
            self._keep(role, key, value)

    def _hop(self, records):
        keys, values = [], []
        for role, key, value in _sent(self._elsewhere, records):
            if role is Role.REROUTED:
                keys.append(key)
                values.append(value)
            elif role.is_state:
                self._stored_elsewhere[role][key] = value
            else:
                self._keep(role, key, value)
        return {"@value": objects(values), "@ours": np.ones(len(keys), bool), **routing.unwrap(keys)}


def _sent(home, records):
    for parcel in home.process(Batch(records), NOON * SECOND, caught_up=True):
        for key, value in messages_in(parcel):
            yield parcel.role, key, value
