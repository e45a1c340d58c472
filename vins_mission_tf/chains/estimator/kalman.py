"""The linear algebra of an error-state Kalman filter, and of its coasts.

A coast is a copy of the filter that has had no measurement since it was made. Row 0 of each array
is the filter. Each other row is a coast, whose state is stored as its offset from the filter's.
"""

import numpy as np

from ...geometry import Array, Rotation, Vector
from .model import CLIP, COAST_PERIOD, COASTS, GATE, MAX_ANGLE_STEP

# The error state. The odometry measures the first six.
POSITION, ATTITUDE, VELOCITY = slice(0, 3), slice(3, 6), slice(6, 9)
RATE_BIAS, FORCE_BIAS, TILT, SCALE = slice(9, 12), slice(12, 15), slice(15, 17), 17
MEASURED, SIZE = slice(0, 6), 18
# The part of ATTITUDE that is about the two level axes, as TILT is.
LEVEL_ATTITUDE = slice(3, 5)

_IDENTITY, _I3 = np.eye(SIZE), np.eye(3)
_COAST_ROWS = range(1, 1 + COASTS)


def _cross_matrix(v: Vector) -> Array:
    x, y, z = v
    return np.array(((0.0, -z, y), (z, 0.0, -x), (-y, x, 0.0)))


def free_transition(dt: float) -> Array:
    """Without an IMU, the aircraft keeps its velocity."""
    transition = _IDENTITY.copy()
    transition[0, 6] = transition[1, 7] = transition[2, 8] = dt
    return transition


def inertial_transition(
    dt: float, R_OI: Rotation, force: Vector, tilt_force: Vector, acceleration: Vector
) -> Array:
    """An attitude error turns `force`, and a tilt error turns `tilt_force`."""
    transition, turn = free_transition(dt), R_OI.matrix() * -dt
    # The error of the velocity that each part of the state causes in this step.
    effect = np.zeros((3, SIZE))
    effect[:, ATTITUDE] = _cross_matrix(force) * -dt
    effect[:, FORCE_BIAS] = turn
    effect[:, TILT] = _cross_matrix(tilt_force)[:, :2] * dt
    effect[:, SCALE] = [a * dt for a in acceleration]
    transition[VELOCITY] += effect
    transition[POSITION] += effect * (dt / 2)
    transition[ATTITUDE, RATE_BIAS] = turn
    return transition


def process_noise(
    dt: float,
    *,
    velocity: Vector,
    angle: float,
    odometry_position: float,
    odometry_angle: float,
    rate_bias: float,
    force_bias: float,
) -> Array:
    """From the variances that one step adds.

    When the odometry's attitude wanders, its tilt error changes by the same angle.
    """
    noise = np.zeros((SIZE, SIZE))
    noise.flat[:: SIZE + 1] = (
        [v * dt * dt / 3 + odometry_position for v in velocity]
        + [angle + odometry_angle] * 3
        + list(velocity)
        + [rate_bias] * 3
        + [force_bias] * 3
        + [odometry_angle, odometry_angle, 0.0]
    )
    for axis, v in enumerate(velocity):
        noise[axis, 6 + axis] = noise[6 + axis, axis] = v * dt / 2
    noise[3, 15] = noise[4, 16] = noise[15, 3] = noise[16, 4] = odometry_angle
    return noise


class Kalman:
    def __init__(self, covariance: Array, stamp: int) -> None:
        self._P: Array = np.tile(covariance, (1 + COASTS, 1, 1))
        self.variances: Array = self._P.diagonal(axis1=1, axis2=2)
        """A view, which follows the covariances."""
        self.offsets: Array = np.zeros((1 + COASTS, SIZE))
        self.starts = [stamp] * (1 + COASTS)
        """When each coast was made."""
        self.steps: Array = np.zeros((1 + COASTS, 3))
        """The sum of the odometry's position steps since each coast was made."""
        self._was_outlier = False

    def propagate(self, transition: Array, noise: Array) -> None:
        np.add(transition @ self._P @ transition.T, noise, out=self._P)
        self.offsets = self.offsets @ transition.T

    def update(
        self, innovation: Array, position_variance: float, attitude_variance: float
    ) -> Array:
        """Returns the correction of the filter's state.

        A large innovation is clipped. The rest of it is taken for a step of the odometry, which
        moves only the position, or the attitude and the tilt error. An outlier that stands alone
        is all step, because a wrong velocity would give one outlier after another.
        """
        P = self._P[0]
        S = P[MEASURED, MEASURED].copy()
        S.flat[::7] += [position_variance] * 3 + [attitude_variance] * 3
        sigma = np.sqrt(S.diagonal())
        sigmas = (innovation / sigma).tolist()
        clipped = sigma * [min(max(size, -CLIP), CLIP) for size in sigmas]
        outlier = max(map(abs, sigmas[POSITION])) > GATE - 1
        if outlier and not self._was_outlier:
            clipped[POSITION] = 0.0
        self._was_outlier = outlier
        if sigma[ATTITUDE.start] > MAX_ANGLE_STEP:
            # No gyro has measured this turn, so it is the aircraft's, however large.
            clipped[ATTITUDE] = innovation[ATTITUDE]

        gain = np.linalg.solve(S, P[MEASURED]).T
        updated = P - gain @ P[MEASURED]
        P[:] = (updated + updated.T) / 2
        correction: Array = gain @ clipped
        step = innovation - clipped
        if outlier:
            self.count_step(step[POSITION])
        correction[MEASURED] += step
        correction[TILT] += step[LEVEL_ATTITUDE]
        self.shift(correction)
        return correction

    def count_step(self, step: Array | Vector) -> None:
        self.steps[1:] += step

    def shift(self, correction: Array) -> None:
        """The filter has moved by this, and the coasts have not."""
        self.offsets[1:] -= correction

    def reset(self, part: slice, sigma: float, coasts_too: bool = False) -> None:
        """Gives a part of the state a new, independent uncertainty."""
        P = self._P[: None if coasts_too else 1]
        P[:, part], P[:, :, part] = 0.0, 0.0
        P[:, part, part] = sigma**2 * _I3
        if coasts_too:
            self.offsets[:, part] = 0.0

    def start_coast(self, stamp: int) -> None:
        """It takes the place of the oldest."""
        self._copy_to(min(_COAST_ROWS, key=self.starts.__getitem__), stamp)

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
        self._P[0], start = self._P[row], self.starts[row]
        self.shift(correction)
        self.steps[:] = 0.0
        for row in _COAST_ROWS:
            if self.starts[row] > start:
                self._copy_to(row, start)
        return correction

    def _copy_to(self, row: int, start: int) -> None:
        self._P[row], self.offsets[row], self.starts[row] = self._P[0], 0.0, start
        self.steps[row] = 0.0
