"""The IMUs as judges of the odometry: which one to believe, and what it felt."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from operator import mul
from typing import NamedTuple

from ...geometry import Pose, Rotation, Vector
from ...geometry.conventions import G
from ...geometry.rotation import slerp
from ...geometry.vector import UP, ZERO, add_scaled, cross, mean, norm, scale, spread, sub
from ...samples import SECOND, Imu, StampedPose, nanoseconds
from ...settings import Settings
from ..chain import Every
from ..history import History
from ..inertial import MAX_GAP, Inertial, InertialTrack
from ..sensors import QUIET_FORCE, QUIET_RATE, ImuSpec
from .stillness import imu_witness

MAX_FORCE_BIAS = 1.5
MAX_RATE_BIAS = 0.2
MAX_CALIBRATION_TURN = math.radians(15)
MIN_SAMPLES = 5
ALIASING_PERIOD, MAX_PERIOD = SECOND // 150, SECOND // 19
# In m/s³. A whole touchdown can fall into a gap between two samples.
HIDDEN_JERK = 60.0
# What a gap or a jolt did to the velocity outlasts it, so its noise fades by this each time.
FADING = 0.75
# A source is given up a little after its track has broken.
SWITCH_SILENCE = int(1.5 * MAX_GAP * SECOND)


class Noise(NamedTuple):
    """How far vibration may have walked an IMU's velocity and angle after a second, per axis.

    `aliased` tells that it is sampled so slowly that the rotors' beat may read as steady thrust.
    """

    velocity: float = 0.0
    angle: float = 0.0
    aliased: bool = False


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

    def measure_noise(self, end: int) -> Noise:
        samples = self.samples.between(end - SECOND // 2, end + nanoseconds(MAX_GAP))
        if len(samples) < MIN_SAMPLES:
            return Noise()
        stamps, rates, forces = zip(*samples, strict=True)
        steps = [(b - a) / SECOND for a, b in pairwise(stamps)]
        velocity, angle = (
            math.hypot(*map(mul, steps, map(math.dist, s, s[1:]))) for s in (forces, rates)
        )
        velocity = math.hypot(velocity, HIDDEN_JERK * max(steps) ** 2)
        # Adjacent samples differ by √2 of white noise, shared between three axes.
        k = 1 / math.sqrt(6 * sum(steps))
        slow = self.input.period > ALIASING_PERIOD
        return Noise(k * velocity, k * angle, slow and self.shaken(end - SECOND // 2, end))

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


class Imus:
    """The flight controller's IMU where it can be used, else the camera's."""

    def __init__(self, sources: Sequence[ImuSource]) -> None:
        self.sources = sources
        self.active: ImuSource | None = None
        self.noise = Noise()
        self._noise_timer, self._gaps = Every(SECOND // 5), 0

    def named(self, name: str) -> ImuSource | None:
        return next((source for source in self.sources if source.spec.name == name), None)

    def calibrate(self, poses_W: Sequence[StampedPose], X_MW: Pose, resting: bool) -> None:
        """At rest, renews every bias. In motion, only gives an untrusted IMU its chance."""
        first, last = (StampedPose(t, X_MW @ X_WB) for t, X_WB in (poses_W[0], poses_W[-1]))
        for source in self.sources:
            if resting or not (source.trusted or source.problem):
                source.calibrate(first, last, resting)

    def choose(self, now: int, predicting: bool = False, anew: bool = False) -> None:
        """`anew` integrates the last second again, with the present biases."""
        usable = (
            s for s in self.sources if s.trusted and s.input.heard_within(SWITCH_SILENCE, now)
        )
        best = next(usable, None)
        for source in self.sources:
            source.input.urgent = predicting and source is best
            if anew or best is not self.active:
                source.follow(source is best)
        self.active = best

    def measure_noise(self, stamp: int) -> None:
        """A few times a second, and at once after a gap."""
        source = self.active
        if source is None:
            self.noise = Noise()
        elif self._noise_timer.due(stamp) or source.input.gaps != self._gaps:
            noise, self._gaps = source.measure_noise(stamp), source.input.gaps
            self.noise = noise._replace(velocity=max(noise.velocity, FADING * self.noise.velocity))

    def at(self, stamp: int) -> Inertial | None:
        return self.active.at(stamp) if self.active else None

    def shaken(self, start: int, end: int) -> bool:
        return any(source.shaken(start, end) for source in self.sources)
