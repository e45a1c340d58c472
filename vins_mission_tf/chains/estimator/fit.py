"""How a few held poses fit the coast, if they are taken to be in some world."""

import math
from typing import NamedTuple

import numpy as np

from ...geometry import Array, Pose, Vector
from ...geometry.vector import ZERO, add, add_scaled, dot, norm, scale, sub, vector
from ...samples import SECOND
from .bank import FilterBank, Observation, difference
from .filter import Filter
from .gate import PoseTest
from .kalman import ATTITUDE, POSITION, VELOCITY
from .model import (
    GATE,
    KNOWN_VELOCITY,
    MAX_ANGLE_STEP,
    MAX_BRIDGE_ERROR,
    MAX_DRIFT,
    UNSEEN_ACCELERATION,
)
from .predictor import Motion
from .world import World

# A restarted estimator sends its first pose within this long of leaving its new origin.
FIRST_POSE_S = 1.0


class HeldPose(NamedTuple):
    """A pose that is held back, and where each filter has the aircraft at its stamp."""

    stamp: int
    X_WS: Pose
    blur: tuple[float, float]
    expected: dict[Filter, Pose]


class Misfit(NamedTuple):
    """The odometry less the coast, in O."""

    position: Array
    attitude: Array
    velocity: Array


def reach(seconds: float) -> float:
    """How far an aircraft can stray, in that time, from the mean of its velocities at both ends."""
    return UNSEEN_ACCELERATION * seconds**2 / 4


class Fit:
    def __init__(
        self, bank: FilterBank, world: World, first: HeldPose, last: HeldPose, since: int
    ) -> None:
        """The coast has had no pose `since` that stamp."""
        self.first, self.last, self.seconds = first, last, (last.stamp - first.stamp) / SECOND
        observation = Observation(last.stamp, world.place(last.X_WS), last.blur)
        self.judge = judge = bank.judge(observation)
        self._floors, P = bank.floors, judge.kalman.P[0]
        self._limits = bank.test(judge, observation).limits[0]
        flyable = reach((last.stamp - since) / SECOND) + GATE * last.blur[0]
        self._limits[POSITION] = np.minimum(self._limits, flyable**2 + bank.floors)[POSITION]
        jitter = judge.jitter.sigma
        self.velocity_noise = math.hypot(jitter, jitter, first.blur[0], last.blur[0]) / self.seconds
        variances = judge.kalman.variances[0]
        self.sigmas = Misfit(
            np.sqrt(variances[POSITION] + last.blur[0] ** 2),
            np.sqrt(variances[ATTITUDE] + last.blur[1] ** 2),
            np.sqrt(variances[VELOCITY] + self.velocity_noise**2),
        )
        self.vague = bool((self.sigmas.position**2).mean() > MAX_BRIDGE_ERROR**2)
        """Whether the coast is too uncertain to carry a frame."""
        # A coast whose velocity is off has strayed too, by about this many seconds of it.
        self._strayed_s = P[POSITION, VELOCITY].diagonal() / self.sigmas.velocity**2

    def misfit(self, world: World, filter: Filter | None = None) -> Misfit:
        before, after = (
            difference(world.place(pose.X_WS), pose.expected[filter or self.judge])
            for pose in (self.first, self.last)
        )
        return Misfit(after[POSITION], after[ATTITUDE], (after - before)[POSITION] / self.seconds)

    def unexplained(self, misfit: Misfit) -> Array:
        """The part of the position's misfit that the velocity's does not account for."""
        return np.asarray(misfit.position - self._strayed_s * misfit.velocity)

    def passes(self, misfit: Misfit) -> tuple[bool, bool]:
        """Whether the position and the attitude pass the test, however wide it has become."""
        position = min(misfit.position, self.unexplained(misfit), key=np.linalg.norm)
        ratios = PoseTest(np.concatenate([position, misfit.attitude]), self._limits).ratios()
        return bool(ratios[0] <= 1), bool(ratios[1] <= 1)

    def slides(self, misfit: Misfit) -> bool:
        """Whether the velocity is wrong: by itself, or since nothing else explains the position."""
        if math.hypot(*(misfit.velocity / self.velocity_limits())) > 1:
            return True
        steady = misfit._replace(velocity=np.zeros(3))
        return not self.passes(steady)[0] and self.passes(misfit)[0]

    def matches(self, misfit: Misfit, share: float) -> tuple[bool, bool]:
        """Whether each is within one sigma and this share of a healthy step, and of no more."""
        position, attitude = (
            math.hypot(*residual) <= min(float(sigma.max()) + share * step, step)
            for residual, sigma, step in (
                (misfit.position, self.sigmas.position, math.sqrt(self._floors[0])),
                (misfit.attitude, self.sigmas.attitude, 2 * MAX_ANGLE_STEP),
            )
        )
        return position, attitude

    def velocity_limits(self) -> Array:
        return np.asarray(np.maximum(KNOWN_VELOCITY, (GATE - 1) * self.sigmas.velocity))

    def coast_that_fits(self, misfit: Misfit) -> int | None:
        """The start of the youngest older coast that takes most of the velocity's misfit away."""
        kalman, size = self.judge.kalman, math.hypot(*misfit.velocity)
        left = np.linalg.norm(misfit.velocity - kalman.offsets[:, VELOCITY], axis=1)
        limits = (GATE - 1) * np.sqrt(kalman.variances[:, VELOCITY].max(axis=1))
        rows = np.flatnonzero(left < np.minimum(size / 2, np.maximum(limits, KNOWN_VELOCITY)))
        return max((kalman.starts[row] for row in rows.tolist()), default=None)

    def velocity(self) -> Vector:
        """The odometry's, in its own world."""
        return scale(sub(self.last.X_WS.p, self.first.X_WS.p), 1 / self.seconds)

    def may_be_frozen(self) -> bool:
        """The pose repeats, and the IMU is not yet back for long enough to tell that from rest."""
        imu = self.judge.imu
        return self.first.X_WS == self.last.X_WS and bool(imu and imu.track.last and not imu.block)

    def motion_in(self, world: World) -> Motion:
        return Motion(world.place(self.last.X_WS), world.X_OW.R.apply(self.velocity()), ZERO)

    def joined(self, world: World, level: bool, turned: bool) -> World:
        """A new world, in which the poses lie on the coast."""
        X_WS, (p, R) = self.first.X_WS, self.first.expected[self.judge]
        turned_only = world.joined(X_WS, Pose(p, R), level, turned)
        strayed = vector(self._strayed_s * self.misfit(turned_only).velocity)
        return world.joined(X_WS, Pose(add(p, strayed), R), level, turned)

    def miss_of_origin(self, unheard_s: float) -> float:
        """How far from W's origin this motion began; infinite if it cannot have begun there.

        For `unheard_s` no input arrived, so poses may have been sent and lost.
        """
        p, v = self.first.X_WS.p, self.velocity()
        back = min(max(dot(p, v) / (dot(v, v) or 1.0), 0.0), FIRST_POSE_S + unheard_s)
        miss = norm(add_scaled(p, v, -back))
        return miss if miss < MAX_DRIFT * (1 + back * norm(v) / 2) + reach(unheard_s) else math.inf
