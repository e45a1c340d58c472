"""A rigid transform."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .rotation import Rotation
from .vector import ZERO, Array, Vector, add, scale, vector


class Pose(NamedTuple):
    """`X_AB`: B's origin `p_AB` and axes `R_AB`, in A. `X_AB @ X_BC` is `X_AC`."""

    p: Vector = ZERO
    R: Rotation = Rotation()

    @staticmethod
    def from_matrix(matrix: ArrayLike) -> Pose:
        """Raises ValueError, with the reason, unless the 4×4 matrix is rigid."""
        X = np.asarray(matrix, dtype=float)
        if not np.allclose(X[3], (0, 0, 0, 1)):
            raise ValueError("must end in the row 0, 0, 0, 1; is it transposed?")
        return Pose(vector(X[:3, 3]), Rotation.from_matrix(X[:3, :3]))

    def __matmul__(self, other: Pose) -> Pose:
        p, R = self
        return Pose(add(p, R.apply(other.p)), R @ other.R)

    def apply(self, point: Vector) -> Vector:
        return add(self.p, self.R.apply(point))

    def inverse(self) -> Pose:
        R = self.R.inverse()
        return Pose(scale(R.apply(self.p), -1.0), R)

    def matrix(self) -> Array:
        X = np.eye(4)
        X[:3, :3], X[:3, 3] = self.R.matrix(), self.p
        return X
