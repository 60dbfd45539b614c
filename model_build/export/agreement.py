"""Whether a graph gives what its original gave."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from schemas.costs import Costs
from schemas.manifest import Calibration
from stream.core import policy
from stream.core.batch import Floats
from stream.core.model import calibrate

TOLERANCE = 1e-4  # LightGBM's exports differ from their originals by up to 4e-5


@dataclass(frozen=True)
class Agreement:
    rows: int
    largest_difference: float
    differing: int
    flipped: int

    @classmethod
    def between(
        cls, original: Floats, exported: Floats, worth: Floats, costs: Costs, calibration: Calibration
    ) -> Self:
        """Differences are in the scores; decisions follow from their calibrated probabilities."""
        difference = np.nan_to_num(np.abs(original - exported), nan=1)
        threshold = policy.threshold(worth, costs)
        flipped = (calibrate(original, calibration) >= threshold) != (
            calibrate(exported, calibration) >= threshold
        )
        return cls(
            len(original), float(difference.max()), int((difference > TOLERANCE).sum()), int(flipped.sum())
        )

    def __str__(self) -> str:
        return (
            f"on {self.rows:,} rows the largest difference is {self.largest_difference:.2g}, "
            f"and {self.flipped:,} {'decision flips' if self.flipped == 1 else 'decisions flip'}"
        )
