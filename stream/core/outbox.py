"""Collects what one batch causes, as parcels."""

from typing import Any

import numpy as np

from schemas.action import Action, Verb
from schemas.dead_letter import DeadLetter
from schemas.decision import Decision
from schemas.label import BookedLabel, RankedLabel
from schemas.manifest import Feature
from stream.core import routing
from stream.core.batch import Batch, Column, Ints
from stream.core.blobs import Array, as_arrow
from stream.core.commands import Command
from stream.core.decider import Decider
from stream.core.encoding import Value, cells, choices, constant, encode_as, nested, whole_numbers
from stream.core.entries import verdicts
from stream.core.features import DERIVED
from stream.core.model import feature_values
from stream.core.murmur import route
from stream.core.parcel import Parcel, Role
from stream.core.template import Texts

# A live decision's inline label travels in a header: the archive needs it, and it is no part of the decision.
INLINE_LABEL = "fraud"
_HEADERS = (None, (INLINE_LABEL, b"0"), (INLINE_LABEL, b"1"))  # by verdict
_FRAUD = np.array([np.nan, 0, 1])
_WORDS = choices("permit", "alert")


class Outbox:
    def __init__(self, home: int) -> None:
        self.now = 0
        self._home = home
        self._parcels: list[Parcel] = []

    def add(self, parcel: Parcel) -> None:
        if len(parcel.values):
            self._parcels.append(parcel)

    def empty(self) -> list[Parcel]:
        parcels, self._parcels = self._parcels, []
        return parcels

    def decisions(self, decided: Batch, decider: Decider) -> None:
        model, alert = decider.model, decided["@alert"]
        features = {each.name: _as_scored(decided, each) for each in model.features}
        made: dict[str, Value] = {
            **_added(decided, "probability", "threshold"),
            "decision": [Texts(_WORDS, alert)],
            "model": constant(model.name),
            "costs": constant(decider.fingerprint),
            "features": nested(features),
        }
        order, alerts = np.argsort(~alert, kind="stable"), np.count_nonzero(alert)
        keys = as_arrow(decided["@key"]).take(order)
        values = encode_as(Decision, Batch(decided.columns | {"reason": decided["@reason"]}), made, order)
        routes, inline = decided["@route"][order], verdicts(decided["fraud"])[order]
        for role, rows in ((Role.ALERTS, slice(alerts)), (Role.PERMITS, slice(alerts, None))):
            self.add(Parcel(role, keys[rows], values[rows], routes[rows], _HEADERS, inline[rows]))

    def dead_letters(self, rejects: Batch, topic: str) -> None:
        made = _added(rejects, "partition", "offset", "field", "reason") | {"topic": constant(topic)}
        self._unkeyed(Role.DEAD_LETTERS, encode_as(DeadLetter, rejects, made))

    def unmatched(self, labels: Batch) -> None:
        self._unkeyed(Role.UNMATCHED_LABELS, encode_as(RankedLabel, labels, {}))

    def booked(self, entries: Column, labels: Batch) -> None:
        counting = Batch(
            {name: entries[name].copy() for name in ("time", "labeled_at", "tiebreak", "confirmed")}
            | {name: labels[name] for name in ("transaction_id", "card_id", "source")}
            | {"fraud": _FRAUD.take(entries["verdict"])}
        )
        self._unkeyed(Role.BOOKED_LABELS, encode_as(BookedLabel, counting, {}))

    def hold(self, alerts: Batch, until: Ints) -> None:
        about = {name: alerts[name] for name in ("transaction_id", "card_id")}
        when = {"time": np.full(len(alerts), self.now), "until": until}
        values = encode_as(Action, Batch(about | when), {"action": constant("hold")})
        self.add(Parcel(Role.ACTIONS, alerts["@key"], values, alerts["@route"]))

    def act(self, verb: Verb, **fields: Any) -> None:
        """Keyed as decisions are, so that a card's actions stay in order."""
        keys = [fields.get("card_id") or fields.get("transaction_id") or fields["model"]]
        made = {name: constant(value) for name, value in fields.items() if value is not None}
        made["action"] = constant(verb)
        values = encode_as(Action, Batch({"time": np.array([self.now])}), made)
        self.add(Parcel(Role.ACTIONS, keys, values, route(keys)))

    def tell_first_home(self, command: Command) -> None:
        self.add(routing.order([command], 0))

    def _unkeyed(self, role: Role, values: Array) -> None:
        self.add(Parcel(role, [None] * len(values), values, self._home))


def _added(rows: Batch, *names: str) -> dict[str, Value]:
    """Fields of a message, from the columns that we added under those names."""
    return {name: cells(rows[f"@{name}"]) for name in names}


def _as_scored(decided: Batch, feature: Feature) -> Value:
    values = feature_values(decided, feature)
    counts = feature.kind == "flag" or (feature.derived and not DERIVED[feature.name].decimals)
    return whole_numbers(values) if counts else cells(values)
