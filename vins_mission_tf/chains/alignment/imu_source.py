"""One IMU as a judge of the odometry: whether to believe it, and what it felt."""

import math
from collections.abc import Callable

from ...geometry import Rotation, Vector
from ...geometry.conventions import G
from ...geometry.rotation import slerp
from ...geometry.vector import UP, ZERO, add_scaled, cross, mean, norm, scale, spread, sub
from ...samples import SECOND, Imu, StampedPose
from ...settings import Settings
from ..history import History
from ..inertial import MAX_GAP, Inertial, InertialTrack
from ..sensors import QUIET_FORCE, QUIET_RATE, ImuSpec
from .stillness import imu_witness

MAX_FORCE_BIAS = 1.5
MAX_RATE_BIAS = 0.2
MAX_CALIBRATION_TURN = math.radians(15)
MIN_SAMPLES = 5
MAX_PERIOD = SECOND // 19


class ImuSource:
    """One IMU. It is `trusted` once it has agreed with gravity, which also gives its biases."""

    def __init__(
        self, spec: ImuSpec, settings: Settings, on_state: Callable[[Inertial, int], None]
    ) -> None:
        self.spec = spec
        self.input = spec.plausible_input(settings, self._on_sample)
        self.samples: History[Imu] = History()
        self.witness = imu_witness(self.samples)
        self.trusted = False
        self.problem = ""
        self.force_bias_B = ZERO
        self._rate_bias_B = ZERO
        self._on_state = on_state
        self._track: InertialTrack | None = None
        self._is_B = (ZERO, Rotation()) == spec.X_BI

    def _on_sample(self, sample: Imu, now: int) -> None:
        self.samples.add(sample)
        if self._track:
            self._on_state(self._at_B(self._integrate(self._track, sample)), now)

    def _integrate(self, track: InertialTrack, sample: Imu) -> Inertial:
        stamp, rate, force = sample
        if not self._is_B:
            rate, force = self.spec.X_BI.R.apply(rate), self.spec.X_BI.R.apply(force)
        return track.add(stamp, sub(rate, self._rate_bias_B), sub(force, self.force_bias_B))

    def _at_B(self, state: Inertial) -> Inertial:
        """The track follows the IMU, which swings round the aircraft's origin."""
        if self._is_B:
            return state
        stamp, run, R_FB, v_F, p_F, rate_B, force_F = state
        p_BI = self.spec.X_BI.p
        v_F, p_F = sub(v_F, R_FB.apply(cross(rate_B, p_BI))), sub(p_F, R_FB.apply(p_BI))
        return Inertial(stamp, run, R_FB, v_F, p_F, rate_B, force_F)

    def follow(self, on: bool) -> None:
        """Only the IMU in use is integrated."""
        self._track = InertialTrack() if on else None
        if self._track and (last := self.samples.last):
            for sample in self.samples.between(last.stamp - SECOND, last.stamp):
                self._integrate(self._track, sample)

    def at(self, stamp: int) -> Inertial | None:
        state = self._track.at(stamp) if self._track else None
        return state and self._at_B(state)

    def force_B(self, start: int, end: int) -> Vector | None:
        """The mean force, as measured."""
        samples = self.samples.between(start, end)
        if len(samples) < MIN_SAMPLES:
            return None
        return self.spec.X_BI.R.apply(mean([sample.force for sample in samples]))

    def shaken(self, start: int, end: int) -> bool:
        samples = self.samples.between(start, end)
        return len(samples) >= MIN_SAMPLES and (
            spread([sample.force for sample in samples]) > QUIET_FORCE
            or spread([sample.rate for sample in samples]) > QUIET_RATE
        )

    def at_rest(self, start: int, end: int, up_B: Vector, tolerance: float) -> bool:
        """Whether it reads steady gravity, to within `tolerance` m/s²."""
        middle = (start + end) // 2
        a, b = self.force_B(start, middle), self.force_B(middle, end)
        rates = [sample.rate for sample in self.samples.between(start, end)]
        return bool(
            a
            and b
            and math.dist(a, b) < QUIET_FORCE
            and math.dist(a, scale(up_B, G)) < tolerance
            and norm(mean(rates)) < MAX_RATE_BIAS / 2
        )

    def calibrate(self, first: StampedPose, last: StampedPose, resting: bool) -> None:
        """Compares the IMU with two poses in M, between which the motion must be gentle."""
        samples = self.samples.between(first.stamp, last.stamp)
        force_B = self.force_B(first.stamp, last.stamp)
        duration, turn = (last.stamp - first.stamp) / SECOND, first.pose.R.inverse() @ last.pose.R
        if force_B is None or turn.angle() > MAX_CALIBRATION_TURN:
            return
        if samples[-1].stamp - samples[0].stamp < (duration - 2 * MAX_GAP) * SECOND:
            return
        up_B = slerp(first.pose.R, last.pose.R, 0.5).inverse().apply(UP)
        rate_B = self.spec.X_BI.R.apply(mean([sample.rate for sample in samples]))
        rate_bias_B = add_scaled(rate_B, turn.as_vector(), -1 / duration)
        problem = self.spec.gravity_problem(force_B, up_B, MAX_FORCE_BIAS)
        if not problem and norm(rate_bias_B) > MAX_RATE_BIAS:
            problem = f"{self.spec.topic} reads a turn that is not there; is it in rad/s?"
        if not problem and self.input.period > MAX_PERIOD:
            problem = f"{self.spec.topic} is too slow to predict with; stream it at 50 Hz or more"
        if resting or not problem:
            self.trusted, self.problem = not problem, problem
            self._rate_bias_B = rate_bias_B
            self.force_bias_B = add_scaled(force_B, up_B, -G) if resting else ZERO
