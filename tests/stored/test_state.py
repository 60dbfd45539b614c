"""The homes go on from their stored records, by a clock that stands where the writing stopped."""

import json
from collections import defaultdict
from itertools import chain

import numpy as np
import pytest

from stream.core import commands, figures, routing
from stream.core.batch import SECOND, Batch, objects
from stream.core.decider import Decider
from stream.core.home import Home
from stream.core.parcel import Role
from stream.core.rules import Rules
from stream.core.runs import LIVE, books
from stream.core.tokens import Tokeniser
from stream.tenure import OFFSETS, offsets_in
from stream.topics import STATE
from tests import feature_oracle
from tests.stored import story
from tests.stored.story import label, payment
from tests.stream.core.desk import TERMS, messages_in


class Homes:
    def __init__(self, stored):
        self._stored, record = stored, stored.deployment
        names = {role: f"{story.PREFIX}.{role}" for role in Role}
        decider = Decider(stored.model, record.costs)
        rules = Rules(decider, Tokeniser(story.KEY), record.columns, names, record.homes, TERMS, 10_000)
        self._homes = [Home(number, rules) for number in range(record.homes)]
        for number, home in enumerate(self._homes):
            for role in (Role.LEDGER, Role.JOURNAL, Role.HISTORY):
                home.restore(role, stored.newest(role, number))
        self._ledgers = [stored.newest(Role.LEDGER, number) for number in range(record.homes)]
        self._now = 1000 * max(row["timestamp"] for rows in stored.records.values() for row in rows)
        self.sent = defaultdict(list)

    def take_what_was_in_flight(self):
        for number, ledger in enumerate(self._ledgers):
            start = offsets_in(ledger[OFFSETS])[f"{story.PREFIX}.rerouted", number]
            rows = [row for row in self._stored.records[Role.REROUTED, number] if row["offset"] >= start]
            self._reroute(number, [row["key"] for row in rows], [row["value"] for row in rows])
        return self

    def send(self, kind, *messages):
        """To the first home, which forwards those of the other."""
        self._now += SECOND
        origin = {
            "@kind": np.int8(kind),
            "@ours": False,
            "@partition": 0,
            "@offset": 0,
            "@timestamp": self._now,
        }
        values = objects(json.dumps(each).encode() for each in messages)
        self._process(
            0, {"@value": values} | {name: np.full(len(values), each) for name, each in origin.items()}
        )

    def decide(self, transaction):
        """None for a repeat."""
        for role in (Role.ALERTS, Role.PERMITS):
            self.sent[role].clear()
        self.send(routing.TRANSACTION, transaction)
        return next(chain(self.sent[Role.ALERTS], self.sent[Role.PERMITS]), None)

    def report(self, run=LIVE):
        ledger = books(chain.from_iterable(each.items() for each in self._ledgers))[run]
        return figures.report(ledger, self._stored.deployment.costs).model_dump(mode="json")

    def actions(self):
        return {(each["action"], each.get("card_id")) for each in self.sent[Role.ACTIONS]}

    def _reroute(self, number, keys, values):
        self._process(
            number, {"@value": objects(values), "@ours": np.ones(len(keys), bool), **routing.unwrap(keys)}
        )

    def _process(self, number, records):
        rerouted = []
        for parcel in self._homes[number].process(Batch(records), self._now, caught_up=True):
            pairs = messages_in(parcel)
            if parcel.role is Role.LEDGER:
                self._ledgers[number].update(pairs)
            elif parcel.role is Role.REROUTED:
                rerouted += zip(np.broadcast_to(parcel.route, len(pairs)), pairs, strict=True)
            elif not parcel.role.is_state:
                self.sent[parcel.role] += (json.loads(value) for _, value in pairs)
        for route, (key, value) in rerouted:
            self._reroute(route % len(self._homes), [key], [value])


@pytest.fixture
def homes(stored):
    return Homes(stored)


def test_the_fixture_has_every_kind_of_record(stored):
    keys = {row["key"] for (role, _), rows in stored.records.items() if role in STATE for row in rows}
    kinds = {key.decode().split("/")[1] for key in keys - {b"offsets"}}
    rerouted = stored.records[Role.REROUTED, 0] + stored.records[Role.REROUTED, 1]
    orders = [commands.decode(row["value"]) for row in rerouted if row["key"][0] == routing.COMMAND]

    assert kinds >= {"total", "marks", "model", "sample", "minute", "hour", "day"}
    assert kinds >= {"page", "rest", "waiting", "block", "retry", "wrong", "traveller"}
    assert {row["key"][0] for row in rerouted} == {routing.TRANSACTION, routing.LABEL, routing.COMMAND}
    assert len(set(map(type, orders))) == 8
    assert stored.records[Role.REDRIVEN, 0]


def test_the_books_read_as_they_did(stored, homes):
    assert homes.report() == stored.report
    assert homes.report(story.RUN)["transactions"] == 5


def test_every_decision_is_remembered_under_the_same_token_and_home(stored, homes):
    again = [each for each in stored.messages(Role.TRANSACTIONS) if each["transaction_id"] != "misnamed"]

    homes.send(routing.TRANSACTION, *again)

    assert not homes.sent[Role.ALERTS] + homes.sent[Role.PERMITS]
    assert homes.report()["duplicates"] == stored.report["duplicates"] + len(again) - 5
    assert homes.report(story.RUN)["duplicates"] == 5


def test_each_cards_next_features_follow_from_its_stored_history(stored, homes):
    simulated = {
        each["transaction_id"]: each for each in stored.messages(Role.TRANSACTIONS) if "run" not in each
    }
    past = [each for id_, each in simulated.items() if id_.startswith("t1-")]
    last = {each["card_id"]: each for each in past}.values()
    homeless = {"home_latitude": None, "home_longitude": None, "time": story.START + 3 * 86_400}
    following = [each | homeless | {"transaction_id": "next"} for each in last]

    for each, expected in zip(following, list(feature_oracle.features(past + following))[-6:], strict=True):
        found = homes.decide(each)["features"]
        for name, value in expected.items():
            assert found[name] == (None if value is None else pytest.approx(value, abs=0.06, rel=1e-4)), name


def test_a_new_label_is_booked_at_the_payoffs_that_were_stored(stored, homes):
    homes.send(routing.LABEL, label("in-euros", "traveller"))

    assert homes.report()["profit"] - stored.report["profit"] == pytest.approx(-15 - 0.7 * 16 * 1.25)
    assert homes.actions() == {("block", "traveller"), ("compensate", "traveller"), ("retrain", None)}


def test_a_block_a_pass_and_a_waiting_label_still_hold(stored, homes):
    retry = story.VOUCHED | {"transaction_id": "retry"}

    assert homes.decide(payment("next", "blocked"))["reason"] == "blocked"
    assert homes.decide(retry)["reason"] == "cardholder"
    assert homes.decide(retry | {"transaction_id": "once more"}).get("reason") != "cardholder"
    homes.decide(payment("not-yet", "early"))
    before, after = stored.report["labels"], homes.report()["labels"]
    assert (before["waiting"], after["waiting"], after["booked"]) == (1, 0, before["booked"] + 1)


def test_all_that_was_in_flight_takes_effect(stored, homes):
    report = homes.take_what_was_in_flight().report()

    assert homes.actions() == {
        *(("block", "to-block"), ("unblock", "to-unblock"), ("forget", "to-forget")),
        *(("block", "charged-back"), ("compensate", "charged-back"), ("retrain", None)),
    }
    assert [each["transaction_id"] for each in homes.sent[Role.PERMITS]] == ["misnamed"]
    assert report["confusion"]["permit_genuine"] == stored.report["confusion"]["permit_genuine"] + 1
    assert (report["redriven"], report["corrections"]) == ({"transactions": 1, "labels": 1}, 1)
    assert [bool(day["mature"]) for day in report["windows"]["day"]] == [True, False, False]
    assert homes.decide(payment("next", "seeded"))["features"]["sum_24h"] == 23
    assert homes.decide(payment("next", "to-forget"))["features"]["history_length"] == 0
