"""Collects what one batch causes, as parcels."""

from itertools import repeat
from typing import Any

import numpy as np

from schemas.action import Action, Verb
from schemas.dead_letter import DeadLetter
from schemas.decision import Decision
from schemas.label import BookedLabel, RankedLabel
from schemas.manifest import Feature
from stream.core import routing
from stream.core.batch import Batch, Column, Ints, objects
from stream.core.commands import Command
from stream.core.decider import Decider
from stream.core.encoding import cells, encode_as, rfc3339, structs, whole_numbers
from stream.core.entries import verdicts
from stream.core.features import DERIVED
from stream.core.model import feature_values
from stream.core.parcel import Parcel, Role

# A live decision's inline label travels in a header: the archive needs it, and it is no part of the decision.
INLINE_LABEL = "fraud"
_HEADERS = objects([None, (INLINE_LABEL, b"0"), (INLINE_LABEL, b"1")])  # by verdict
_FRAUD = objects([None, False, True])


class Outbox:
    def __init__(self, home: int) -> None:
        self.now = 0
        self._home = home
        self._parcels: list[Parcel] = []

    def add(self, parcel: Parcel) -> None:
        if parcel.values:
            self._parcels.append(parcel)

    def empty(self) -> list[Parcel]:
        parcels, self._parcels = self._parcels, []
        return parcels

    def decisions(self, decided: Batch, decider: Decider) -> None:
        model, alert = decider.model, decided["@alert"]
        features = {each.name: _as_scored(decided, each) for each in model.features}
        made = {
            "decision": objects(["permit", "alert"]).take(alert.view(np.int8)).tolist(),
            "model": repeat(model.name),
            "costs": repeat(decider.costs.fingerprint),
            "features": structs(features),
        }
        values = objects(encode_as(Decision, decided, made), len(decided))
        headers = _HEADERS.take(verdicts(decided["fraud"]))
        for role, rows in ((Role.ALERTS, alert), (Role.PERMITS, ~alert)):
            keys, routes = decided["@key"][rows].tolist(), decided["@route"][rows]
            self.add(Parcel(role, keys, values[rows].tolist(), routes, headers[rows].tolist()))

    def dead_letters(self, rejects: Batch, topic: str) -> None:
        self._unkeyed(Role.DEAD_LETTERS, encode_as(DeadLetter, rejects, {"topic": repeat(topic)}))

    def unmatched(self, labels: Batch) -> None:
        self._unkeyed(Role.UNMATCHED_LABELS, encode_as(RankedLabel, labels, {}))

    def booked(self, entries: Column, labels: Batch) -> None:
        counting = Batch(
            {name: entries[name] for name in ("time", "labeled_at")} | {"@source": labels["source"]}
        )
        made = {name: cells(labels, name) for name in ("transaction_id", "card_id")} | {
            "fraud": _FRAUD.take(entries["verdict"]).tolist(),
            "tiebreak": entries["tiebreak"].tolist(),
            "confirmed": entries["confirmed"].tolist(),
        }
        self._unkeyed(Role.BOOKED_LABELS, encode_as(BookedLabel, counting, made))

    def hold(self, alerts: Batch, until: Ints) -> None:
        about = Batch({name: alerts[name] for name in ("transaction_id", "card_id")} | {"until": until})
        values = encode_as(Action, about, {"action": repeat("hold"), "time": repeat(self._time())})
        self.add(Parcel(Role.ACTIONS, alerts["@key"].tolist(), values, alerts["@route"]))

    def act(self, verb: Verb, **fields: Any) -> None:
        """Keyed as decisions are, so that a card's actions stay in order."""
        key = (fields.get("card_id") or fields.get("transaction_id") or fields["model"]).encode()
        made = {name: [value] for name, value in (fields | {"action": verb, "time": self._time()}).items()}
        self.add(Parcel(Role.ACTIONS, [key], encode_as(Action, Batch({}), made), routing.route([key])))

    def tell_first_home(self, command: Command) -> None:
        self.add(routing.order([command], 0))

    def _time(self) -> str | None:
        return rfc3339(np.array([self.now]))[0]

    def _unkeyed(self, role: Role, values: list[bytes]) -> None:
        self.add(Parcel(role, [None] * len(values), values, self._home))


def _as_scored(decided: Batch, feature: Feature) -> list[Any]:
    values = feature_values(decided, feature)
    counts = feature.kind == "flag" or (feature.derived and not DERIVED[feature.name].decimals)
    return whole_numbers(values) if counts else list(values.tolist())
