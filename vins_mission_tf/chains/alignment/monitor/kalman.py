"""The linear algebra of an error-state Kalman filter, and of its coasts.

Row 0 of each array is the filter. Each other row is a coast: a copy that has had no measurement
since it was made, stored as its difference from the filter.
"""

import numpy as np

from ....geometry import Array, Rotation, Vector
from .model import CLIP, COAST_PERIOD, COASTS, GATE

# The error state. The odometry measures the first six.
POSITION, ATTITUDE, VELOCITY = slice(0, 3), slice(3, 6), slice(6, 9)
RATE_BIAS, FORCE_BIAS, TILT, SCALE = slice(9, 12), slice(12, 15), slice(15, 17), 17
SIZE = 18

_IDENTITY, _I3 = np.eye(SIZE), np.eye(3)
_DIAGONAL = slice(None, None, SIZE + 1)


def _cross_matrix(v: Vector) -> Array:
    x, y, z = v
    return np.array(((0.0, -z, y), (z, 0.0, -x), (-y, x, 0.0)))


def free_transition(dt: float) -> Array:
    """Without an IMU."""
    transition = _IDENTITY.copy()
    transition[POSITION, VELOCITY] = dt * _I3
    return transition


def inertial_transition(
    dt: float, R_OI: Rotation, force: Vector, tilt_force: Vector, acceleration: Vector
) -> Array:
    """`force` is what an attitude error turns, and `tilt_force` what a tilt error turns."""
    R, jacobian = R_OI.matrix(), np.zeros((3, SIZE))
    jacobian[:, ATTITUDE] = turned = -_cross_matrix(force)
    jacobian[:, RATE_BIAS] = turned @ R * (-dt / 2)
    jacobian[:, FORCE_BIAS] = -R
    jacobian[:, TILT] = _cross_matrix(tilt_force)[:, :2]
    jacobian[:, SCALE] = acceleration
    transition = free_transition(dt)
    transition[VELOCITY] += jacobian * dt
    transition[POSITION] += jacobian * (dt * dt / 2)
    transition[ATTITUDE, RATE_BIAS] = R * -dt
    return transition


def process_noise(
    dt: float,
    velocity: Vector,
    angle: float,
    drift: float,
    attitude: float,
    biases: tuple[float, float],
) -> Array:
    """From the variances that one step adds: the IMU's two, then the odometry's two.

    The odometry's own turning changes its tilt error with it, and so leaves gravity where it is.
    """
    noise = np.zeros((SIZE, SIZE))
    noise.flat[_DIAGONAL] = (
        [v * dt * dt / 3 + drift for v in velocity]
        + [angle + attitude] * 3
        + list(velocity)
        + [biases[0]] * 3
        + [biases[1]] * 3
        + [attitude, attitude, 0.0]
    )
    for axis, v in enumerate(velocity):
        noise[axis, 6 + axis] = noise[6 + axis, axis] = v * dt / 2
    noise[3, 15] = noise[4, 16] = noise[15, 3] = noise[16, 4] = attitude
    return noise


class Kalman:
    def __init__(self, covariance: Array, stamp: int) -> None:
        self._P: Array = np.tile(covariance, (1 + COASTS, 1, 1))
        self.offsets: Array = np.zeros((1 + COASTS, SIZE))
        self.births = [stamp] * (1 + COASTS)
        """When each coast was made."""
        self.steps: Array = np.zeros((1 + COASTS, 3))
        """The sum of the odometry's own steps since each coast was made."""
        self._was_far = False

    @property
    def variances(self) -> Array:
        return self._P.diagonal(axis1=1, axis2=2)

    def propagate(self, transition: Array, noise: Array) -> None:
        self._P = transition @ self._P @ transition.T
        self._P += noise
        self.offsets = self.offsets @ transition.T

    def update(
        self, innovation: Array, position_variance: float, attitude_variance: float
    ) -> Array:
        """Returns the correction of the filter's state.

        A large innovation is clipped. The rest of it is the odometry's own step, which moves the
        position, or the attitude with the tilt error, and nothing else. A far one that stands
        alone is all step, whereas a wrong velocity gives one after another.
        """
        P = self._P[0]
        S = P[:6, :6] + np.diag([position_variance] * 3 + [attitude_variance] * 3)
        limit = CLIP * np.sqrt(S.diagonal())
        clipped = np.minimum(np.maximum(innovation, -limit), limit)
        far = bool((np.abs(innovation[POSITION]) > (GATE - 1) / CLIP * limit[POSITION]).any())
        if far and not self._was_far:
            clipped[POSITION] = 0.0
        self._was_far = far
        gain = np.linalg.solve(S, P[:6]).T
        P -= gain @ P[:6]
        P[:] = (P + P.T) / 2
        correction: Array = gain @ clipped
        step = innovation - clipped
        if far:
            self.steps[1:] += step[POSITION]
        correction[:6] += step
        correction[TILT] += step[3:5]
        self.shift(correction)
        return correction

    def shift(self, correction: Array) -> None:
        """The filter has moved by this, and the coasts have not."""
        self.offsets[1:] -= correction

    def forget(self, part: slice, sigma: float, coasts_too: bool = False) -> None:
        """Gives a part of the state a new, independent uncertainty."""
        P = self._P[: None if coasts_too else 1]
        P[:, part], P[:, :, part] = 0.0, 0.0
        P[:, part, part] = sigma**2 * _I3
        if coasts_too:
            self.offsets[:, part] = 0.0

    def start_coast(self, stamp: int) -> None:
        """It takes the place of the oldest."""
        self._copy_to(min(range(1, 1 + COASTS), key=self.births.__getitem__), stamp)

    def coast_born(self, birth: int) -> int:
        """The row of the coast that was made nearest to then."""
        return min(range(1, 1 + COASTS), key=lambda row: abs(self.births[row] - birth))

    def fall_back(self, birth: int) -> Array:
        """Makes the filter the coast that was made then. Returns the correction.

        A fault may have begun just before, so the next older coast is taken if it is about as
        sharp. Younger coasts have learnt from the suspect poses, and are replaced.
        """
        rows, row = range(1, 1 + COASTS), self.coast_born(birth)
        older, velocity = self.coast_born(birth - COAST_PERIOD), self.variances[:, VELOCITY].sum(1)
        row = older if velocity[older] < GATE * velocity[row] else row
        correction: Array = self.offsets[row].copy()
        self._P[0], birth = self._P[row], self.births[row]
        self.shift(correction)
        self.steps[:] = 0.0
        for row in rows:
            if self.births[row] > birth:
                self._copy_to(row, birth)
        return correction

    def _copy_to(self, row: int, birth: int) -> None:
        self._P[row], self.offsets[row], self.births[row] = self._P[0], 0.0, birth
        self.steps[row] = 0.0
