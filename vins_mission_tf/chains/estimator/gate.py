"""The one test of a pose against a coast."""

import math
from typing import NamedTuple

import numpy as np

from ...geometry import Array

# Multiplying by this sums six values into two: the position's and the attitude's.
_SUM_HALVES = np.repeat(np.eye(2), 3, axis=0)


class PoseTest(NamedTuple):
    """A pose against a coast, or against many: six residuals, and the squares of their limits."""

    residual: Array
    limits: Array

    def ratios(self) -> Array:
        """The test ratios of the position and of the attitude. Above 1, the pose fails."""
        return np.asarray((self.residual * self.residual / self.limits) @ _SUM_HALVES)

    def of(self, row: int) -> "PoseTest":
        return PoseTest(self.residual[row], self.limits[row])

    def contradicts(self, other: "PoseTest") -> bool:
        """Whether this coast fits the pose, and is certain enough to rule out the other coast."""
        to_pose = self.ratios().max()
        to_other = PoseTest(self.residual - other.residual, self.limits).ratios().max()
        return bool(to_pose < 1 and math.sqrt(to_other) - math.sqrt(to_pose) > 0.5)
