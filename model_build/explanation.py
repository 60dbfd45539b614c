"""An archived decision as it was made, and what moved its probability."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from model_build.archive import standing
from model_build.archive.folder import DECISIONS, Archive, name_of
from model_build.archive.rows import KEY
from schemas.costs import Costs
from schemas.manifest import Feature
from schemas.refusal import Refusal
from stream.core import policy
from stream.core.batch import Batch, Floats
from stream.core.model import Matrix, Model, matrix

_ORDERS = 400  # of the features, over which their effects are averaged
_MOST_CELLS = 4_000_000  # scored at once
_FEWEST_PEERS = 20


class Influence(NamedTuple):
    feature: Feature
    usual: float | str | None
    effect: float  # on the probability


class Explanation:
    """Raises `Refusal` unless exactly one archived payment has this id, and this card if one is given."""

    def __init__(self, archive: Archive, transaction_id: str, card: str | None) -> None:
        found = _the_one(archive, transaction_id, card)
        self.decision: dict[str, Any] = found.row(0, named=True)
        self.costs: Costs = archive.catalogue.costs[self.decision["costs"]]
        self.features = archive.catalogue.models[self.decision["model"]]
        self.entry = standing.entries_now(archive, found, standing.read_log(archive))[0]
        for part in archive.parts(DECISIONS, self.decision["time"].date()):
            if name_of(part) == self.decision["model"]:
                rows = archive.read(part)
                own = rows.join(found, on=[*KEY, "recorded_at"], how="semi", nulls_equal=True)
                if len(own):
                    self._own, self._peers = own.tail(1), rows.drop_nulls("probability")
        self.inputs: dict[str, Any] = self._own["features"][0]

    def expected_values(self) -> dict[str, float]:
        """Of each choice, in the currency of the books. The decision must have a probability."""
        worth, probability = np.array([self.entry["worth"]]), np.array([self.decision["probability"]])
        return {
            choice: policy.payoffs(alert, worth, self.costs).expected(probability)[0] / policy.MONEY_UNIT
            for choice, alert in (("permit", False), ("alert", True))
        }

    def influences(self, model: Model) -> list[Influence]:
        """Strongest first, against that day's other payments; if those are few, the model's check rows."""
        if model.name != self.decision["model"]:
            raise Refusal(
                f"--model is {model.name}, but {self.decision['model']} decided; give that very file"
            )
        if len(self._peers) >= _FEWEST_PEERS:
            others = _matrix(self._peers.sample(min(_ORDERS, len(self._peers)), seed=0), self.features)
        else:
            others = np.array(model.manifest.check_rows, np.float32)
        effects = shapley_values(model, _matrix(self._own, self.features)[0], others)
        return [
            Influence(self.features[at], _usual(self.features[at], others[:, at]), float(effects[at]))
            for at in np.argsort(-np.abs(effects), kind="stable")
        ]


def shapley_values(model: Model, row: Matrix, others: Matrix) -> Floats:
    """Turn other rows into this one a feature at a time, in random orders, and average each one's step."""
    random, width = np.random.default_rng(0), len(row)
    starts = others[np.arange(_ORDERS) % len(others)]
    turns = random.permuted(np.tile(np.arange(width), (_ORDERS, 1)), axis=1)
    effects = []
    for some in np.array_split(np.arange(_ORDERS), min(_ORDERS, 1 + _ORDERS * width**2 // _MOST_CELLS)):
        changed = turns[some, None, :] < np.arange(width + 1)[None, :, None]
        paths = np.where(changed, row, starts[some, None, :]).reshape(-1, width)
        steps = np.diff(model.probabilities(paths).reshape(len(some), width + 1))
        effects.append(np.take_along_axis(steps, turns[some], axis=1))
    mean: Floats = np.nan_to_num(np.concatenate(effects)).mean(axis=0)
    return mean


def _the_one(archive: Archive, transaction_id: str, card: str | None) -> pl.DataFrame:
    found = standing.find(archive, pl.Series([transaction_id]))
    found = found.filter(pl.col("card_id") == card) if card else found
    if found.is_empty():
        which = "that id and card" if card else "that id"
        raise Refusal(
            f"{archive.root} has no decision with {which}; if it is recent, "
            f"run `fraudgate archive {archive.root} --once`"
        )
    if len(found) > 1:
        raise Refusal(f"{len(found):,} cards have a payment with that id; name one with --card")
    return found


def _matrix(decisions: pl.DataFrame, features: Sequence[Feature]) -> Matrix:
    scored = decisions["features"].struct.unnest().rename({"amount": "@worth"}, strict=False)
    return matrix(Batch({column.name: column.to_numpy() for column in scored}), features)


def _usual(feature: Feature, values: Matrix) -> float | str | None:
    if not len(known := values[~np.isnan(values)]):
        return None
    if feature.kind == "number":
        return float(np.median(known))
    commonest = int(np.bincount(known.astype(int)).argmax())
    return feature.categories[commonest] if feature.kind == "category" else commonest
