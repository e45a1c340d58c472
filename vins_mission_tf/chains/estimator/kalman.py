"""The linear algebra of an error-state Kalman filter, and of its coasts.

A coast is a copy of the filter that has had no pose since it was made. Row 0 of each array is the
filter. Each other row is a coast, whose state is stored as its offset from the filter's.
"""

from typing import NamedTuple

import numpy as np

from ...geometry import Array, Vector
from .model import CLIP, COAST_PERIOD, COASTS, GATE, MAX_ANGLE_STEP, MAX_COAST_AGE

# The error state. The odometry measures the first six.
POSITION, ATTITUDE, VELOCITY = slice(0, 3), slice(3, 6), slice(6, 9)
RATE_BIAS, FORCE_BIAS, TILT, SCALE = slice(9, 12), slice(12, 15), slice(15, 17), 17
TIME_OFFSET, GYRO_SCALE, GYRO_SKEW = 18, 19, slice(20, 23)
MEASURED, SIZE = slice(0, 6), 23
# The part of ATTITUDE that is about the two level axes, as TILT is.
LEVEL_ATTITUDE = slice(3, 5)

IDENTITY = np.eye(SIZE)
_COAST_ROWS = range(1, 1 + COASTS)


class Measurement(NamedTuple):
    """`residual` is `jacobian` times the state's error, plus independent noises."""

    residual: Array
    jacobian: Array
    variance: Array


def update(P: Array, measurement: Measurement) -> Array:
    """Updates a covariance, or a stack of them, in place. Returns the state's correction."""
    residual, H, variance = measurement
    HP = H @ P
    gain = np.linalg.solve(HP @ H.T + np.diag(variance), HP).swapaxes(-1, -2)
    updated = P - gain @ HP
    P[:] = (updated + updated.swapaxes(-1, -2)) / 2
    return np.asarray((gain @ residual[..., None])[..., 0])


class Kalman:
    def __init__(self, covariance: Array, stamp: int) -> None:
        self.P: Array = np.tile(covariance, (1 + COASTS, 1, 1))
        self.variances: Array = self.P.diagonal(axis1=1, axis2=2)
        """A view, which follows the covariances."""
        self.offsets: Array = np.zeros((1 + COASTS, SIZE))
        self.starts = [stamp] * (1 + COASTS)
        """When each coast was made."""
        self.steps: Array = np.zeros((1 + COASTS, 6))
        """The sum of the odometry's steps since each coast was made."""
        self.surprise = 0.0
        """The last position innovation's squared length in sigmas. Its mean should be 3."""
        self._was_outlier = False

    def propagate(self, transition: Array, noise: Array) -> None:
        np.add(transition @ self.P @ transition.T, noise, out=self.P)
        self.offsets = self.offsets @ transition.T

    def take_pose(self, innovation: Array, variance: Array) -> Array:
        """Returns the correction of the filter's state. The coasts stay where they are.

        A large innovation is clipped. The rest of it is taken for a step of the odometry, which
        moves only the position, or the attitude and the tilt error. An outlier that stands alone
        is all step, because a wrong velocity would give one outlier after another.
        """
        sigma = np.sqrt(self.variances[0, MEASURED] + variance)
        sigmas = (innovation / sigma).tolist()
        self.surprise = sum([size * size for size in sigmas[POSITION]])
        clipped = sigma * [min(max(size, -CLIP), CLIP) for size in sigmas]
        outlier = max(map(abs, sigmas[POSITION])) > GATE - 1
        if outlier and not self._was_outlier:
            clipped[POSITION] = 0.0
        self._was_outlier = outlier
        if self.variances[0, ATTITUDE.start] > MAX_ANGLE_STEP**2:
            # No gyro has measured this turn, so it is the aircraft's, however large.
            clipped[ATTITUDE] = innovation[ATTITUDE]

        correction = update(self.P[0], Measurement(clipped, IDENTITY[MEASURED], variance))
        step = innovation - clipped
        if outlier:
            self.steps[1:, POSITION] += step[POSITION]
        correction[MEASURED] += step
        correction[TILT] += step[LEVEL_ATTITUDE]
        self.shift(correction)
        return correction

    def take(self, measurement: Measurement, coasts_too: bool) -> Array:
        """Returns the correction of the filter's state."""
        rows = slice(None if coasts_too else 1)
        residuals = measurement.residual - self.offsets[rows] @ measurement.jacobian.T
        self.offsets[rows] += update(self.P[rows], measurement._replace(residual=residuals))
        correction: Array = self.offsets[0].copy()
        self.offsets -= correction
        return correction

    def shift(self, correction: Array) -> None:
        """The filter has moved by this, and the coasts have not."""
        self.offsets[1:] -= correction

    def reset(self, part: slice, sigma: float, coasts_too: bool = False) -> None:
        """Gives a part of the state a new, independent uncertainty."""
        P = self.P[: None if coasts_too else 1]
        P[:, part], P[:, :, part] = 0.0, 0.0
        P[:, part, part] = sigma**2 * IDENTITY[part, part]
        if coasts_too:
            self.offsets[:, part] = 0.0

    def pass_attitude_error_to_tilt(self) -> None:
        """The odometry's attitude has been set to the filter's, and so has that one's error."""
        transition = IDENTITY.copy()
        transition[TILT] -= IDENTITY[LEVEL_ATTITUDE]
        transition[LEVEL_ATTITUDE] = 0.0
        self.P[0] = transition @ self.P[0] @ transition.T

    def start_coast(self, stamp: int) -> None:
        """It replaces the coast that is missed least, so the older ones are the further apart."""
        rows = sorted(_COAST_ROWS, key=self.starts.__getitem__)
        ages = [stamp - self.starts[row] + COAST_PERIOD for row in rows]
        if ages[0] > MAX_COAST_AGE:
            self._copy_to(rows[0], stamp)
            return
        gaps = [older / younger for older, younger in zip(ages, ages[2:], strict=False)]
        self._copy_to(rows[1 + gaps.index(min(gaps))], stamp)

    def coast_from(self, start: int) -> int:
        """The row of the coast that was made nearest to `start`."""
        return min(_COAST_ROWS, key=lambda row: abs(self.starts[row] - start))

    def fall_back(self, start: int) -> Array:
        """Replaces the filter by the coast that was made at `start`. Returns the correction.

        The fault may have begun just before, so the next older coast is taken unless it is much
        less certain. Younger coasts have learnt from the suspect poses, and are replaced too.
        """
        row, older = self.coast_from(start), self.coast_from(start - COAST_PERIOD)
        velocity_sigma = np.sqrt(self.variances[:, VELOCITY].sum(axis=1))
        row = older if velocity_sigma[older] < 2 * velocity_sigma[row] else row
        correction: Array = self.offsets[row].copy()
        self.P[0], self.starts[0] = self.P[row], self.starts[row]
        self.shift(correction)
        self.steps[:] = 0.0
        for row in _COAST_ROWS:
            if self.starts[row] > self.starts[0]:
                self._copy_to(row, self.starts[0])
        return correction

    def _copy_to(self, row: int, start: int) -> None:
        self.P[row], self.offsets[row], self.starts[row] = self.P[0], 0.0, start
        self.steps[row] = 0.0


def cross_matrix(v: Vector) -> Array:
    x, y, z = v
    return np.array(((0.0, -z, y), (z, 0.0, -x), (-y, x, 0.0)))
