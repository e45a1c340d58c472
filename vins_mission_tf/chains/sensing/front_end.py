"""One IMU's front end: integrates it, checks it against gravity, and learns its biases."""

import math
from collections import deque
from collections.abc import Callable
from statistics import median

from ...clocks import ComputerClock
from ...geometry.conventions import G
from ...geometry.rotation import mean_rotation
from ...geometry.vector import UP, ZERO, add, add_scaled, lerp, scale, sub
from ...samples import SECOND, Attitude, Imu
from ...settings import Settings
from ..history import History
from .clipping import FORCE_RANGES, MIN_FORCE_RANGE, MIN_RATE_RANGE, RATE_RANGES, ClipDetector
from .preintegration import MAX_GAP, Average, Inertial, InertialTrack
from .spec import ImuSpec
from .trust import MAX_FORCE_ERROR_AT_REST, ImuProblem, force_problem, rate_problem

# The readings are reviewed a block at a time, and biases are learnt from whole windows.
BLOCK, WINDOW = SECOND // 4, SECOND
# A sample's noise stays below these with the motors off, and above them with the motors on.
QUIET_FORCE = 0.25  # m/s²
QUIET_RATE = 0.025  # rad/s
# How far a block's mean may move, beyond its noise, while the IMU stands still.
STILL_FORCE = 0.12  # m/s²
STILL_RATE = 0.015  # rad/s
NOISE_SIGMAS = 6.0
MAX_TURN_AT_REST = math.radians(0.6)
# An uncalibrated accelerometer's bias, and how far it wanders from one window to the next.
FORCE_BIAS_SIGMA, FORCE_BIAS_DRIFT = 0.3, 0.003  # m/s²
# Variance beyond this many times the usual comes from a jolt, and not from vibration.
JOLT_RATIO = 10.0
# Below 20 Hz, an IMU is no more current than the odometry.
MAX_PERIOD = SECOND // 19


class RestReport:
    """What the odometry says about rest. IMU noise cannot tell the ground from a hover."""

    def __init__(self) -> None:
        self._stamp, self._since, self._resting = 0, 0, False

    @property
    def heard(self) -> bool:
        return self._stamp > 0

    def update(self, stamp: int, resting: bool) -> None:
        if not self._resting:
            self._since = stamp - WINDOW
        self._stamp, self._resting = stamp, resting

    def resting(self, start: int, end: int) -> bool | None:
        """None if the odometry has not reported, or if its report of rest is stale."""
        if not self.heard or (self._resting and abs(end - self._stamp) > WINDOW // 2):
            return None
        return self._resting and self._since <= start


class ImuFrontEnd:
    """Vectors are in the IMU's own axes. It is `trusted` once it has agreed with gravity."""

    def __init__(
        self,
        spec: ImuSpec,
        settings: Settings,
        clock: ComputerClock,
        attitudes: History[Attitude],
        rest: RestReport,
    ) -> None:
        self.spec, self._attitudes, self._rest = spec, attitudes, rest
        self.input = spec.plausible_input(settings, self._on_sample, clock)
        self.listeners: list[Callable[[Inertial, int], None]] = []
        self.track = InertialTrack()
        self.clipped_stamp = 0
        """Of the last sample that was clipped."""
        self.block: Average | None = None
        """The last block's readings."""
        self.vibration = self.rate_vibration = 0.0
        """The usual noises of the last two seconds, in m/s/√s and rad/√s."""
        self.force_sum, self.samples = ZERO, 0
        """Of all readings so far, which gives a mean that turns with the IMU."""
        self._force_clips = ClipDetector(MIN_FORCE_RANGE, FORCE_RANGES)
        self._rate_clips = ClipDetector(MIN_RATE_RANGE, RATE_RANGES)
        self._waiting_for_it: set[str] = set()
        self._noises: deque[tuple[float, float]] = deque([(0.0, 0.0)], maxlen=2 * WINDOW // BLOCK)
        self._reviewed = self._learnt = self._still_since = 0
        self._still = Average(ZERO, ZERO, 0.0, 0.0, 0.0)
        """The first block of the present stretch without movement."""
        self.forget()

    def forget(self) -> None:
        """Resets the trust and the biases."""
        self.trusted = False
        self.problem: ImuProblem | None = None
        self.rate_bias, self._refused_at_rest = ZERO, False
        self.forget_force_bias()

    def forget_force_bias(self) -> None:
        self.force_bias, self._rested = ZERO, False
        self._bias_variance = FORCE_BIAS_SIGMA**2

    def wake_for(self, chain: str, wanted: bool) -> None:
        """Samples are handled at once while some chain publishes an output for each."""
        (self._waiting_for_it.add if wanted else self._waiting_for_it.discard)(chain)
        self.input.urgent = bool(self._waiting_for_it)

    def _on_sample(self, sample: Imu, now: int) -> None:
        stamp, rate, force = sample
        state = self.track.add(stamp, sub(rate, self.rate_bias), force)
        self.force_sum, self.samples = add(self.force_sum, force), self.samples + 1
        gyro_clips = math.hypot(*rate) > MIN_RATE_RANGE and self._rate_clips.clips(rate)
        if gyro_clips or (math.hypot(*force) > MIN_FORCE_RANGE and self._force_clips.clips(force)):
            state, self.clipped_stamp = self.track.mark_clipped(state, gyro_clips), stamp
        if self.trusted:
            for listen in self.listeners:
                listen(state, now)
        if not 0 <= stamp - self._reviewed < BLOCK:
            self._review(state)

    @property
    def quiet(self) -> bool:
        """Whether the motors seem to be off."""
        block, root_period = self.block, math.sqrt(self.input.period / SECOND)
        return bool(
            block
            and block.force_noise < QUIET_FORCE * root_period
            and block.rate_noise < QUIET_RATE * root_period
        )

    def works(self, now: int) -> bool:
        return self.trusted and self.input.heard_within(MAX_GAP, now)

    def too_slow(self) -> str:
        """A warning if it is; else ""."""
        if self.input.period <= MAX_PERIOD:
            return ""
        rate = SECOND / self.input.period
        return f"{self.spec.topic} is too slow at {rate:.0f} Hz; stream it at 50 Hz or more"

    def still_since(self, stamp: int) -> bool:
        """Whether its mean readings have not changed from then up to its newest sample."""
        last = self.track.last
        block = last and self._still_since <= stamp and self.track.average(last.stamp - BLOCK, last)
        return bool(block and self._unmoved(block))

    def jolt_variance(self, start: int, end: int) -> float:
        """The part of the velocity's variance between two stamps that vibration cannot explain."""
        a, b = self.track.at(start), self.track.at(end)
        if not (a and b and a.run == b.run):
            return 0.0
        usual = self.vibration**2 * (end - start) / SECOND
        return max(b.velocity_variance - a.velocity_variance - JOLT_RATIO * usual, 0.0)

    def _unmoved(self, block: Average) -> bool:
        still, sigmas = self._still, NOISE_SIGMAS / math.sqrt(block.seconds)
        rate = add(block.rate, self.rate_bias)
        return (
            math.dist(rate, still.rate) < STILL_RATE + sigmas * still.rate_noise
            and math.dist(block.force, still.force) < STILL_FORCE + sigmas * still.force_noise
        )

    def _review(self, state: Inertial) -> None:
        self._reviewed = end = state.stamp
        unbroken = self.block is not None
        self.block = block = self.track.average(end - BLOCK, state)
        if block is None:
            return
        self._noises.append((block.force_noise, block.rate_noise))
        self.vibration, self.rate_vibration = map(median, zip(*self._noises, strict=True))
        if not (unbroken and self._unmoved(block)):
            self._still_since = end if unbroken else end - BLOCK
            self._still = block._replace(rate=add(block.rate, self.rate_bias))
        if not self.trusted:
            self._examine(max(state.run, end - WINDOW), state)
        elif not 0 <= end - self._learnt < WINDOW and self._still_since <= end - WINDOW:
            self._examine(end - WINDOW, state)

    def _examine(self, start: int, state: Inertial) -> None:
        """Decides on trust, and learns the biases from a whole window of rest."""
        end, R_BI = state.stamp, self.spec.X_BI.R
        mean, attitudes = self.track.average(start, state), self._attitudes.between(start, end)
        if mean is None or len(attitudes) < 2:
            return
        resting = self._rest.resting(start, end)
        if self.trusted and resting is False:
            return
        first, middle, last = (attitudes[index] for index in (0, len(attitudes) // 2, -1))
        turn = first.R_AB.inverse() @ last.R_AB
        up_B = mean_rotation([a.R_AB for a in attitudes]).inverse().apply(UP)
        force_bias = add_scaled(mean.force, R_BI.inverse().apply(up_B), -G)
        rate = add(mean.rate, self.rate_bias)

        steady = max(turn.angle(), first.R_AB.angle_to(middle.R_AB)) < MAX_TURN_AT_REST
        # In a very good hover the odometry rests, but vibration hides what the IMU reads.
        steady &= NOISE_SIGMAS * mean.force_noise < MAX_FORCE_ERROR_AT_REST * math.sqrt(
            mean.seconds
        )
        still = (
            steady and self._still_since <= start and (self.quiet if resting is None else resting)
        )
        # Steady acceleration looks like rest to an IMU, so only the odometry can confirm a change.
        confirmed = (
            resting or not self._rested or math.dist(force_bias, self.force_bias) < STILL_FORCE
        )
        at_rest = still and confirmed
        # The check is stricter at rest, so an IMU that failed it there must pass it there.
        if at_rest or not (self.trusted or (self._refused_at_rest and not still)):
            turning = scale(turn.as_vector(), SECOND / (last.stamp - first.stamp))
            self.problem = force_problem(self.spec, R_BI.apply(mean.force), up_B, still)
            self.problem = self.problem or rate_problem(self.spec, R_BI.apply(rate), turning)
            self.trusted, self._refused_at_rest = not self.problem, still and bool(self.problem)
        if at_rest and self.trusted and end - start >= WINDOW:
            prior = self._bias_variance + FORCE_BIAS_DRIFT**2
            gain = prior / (prior + mean.force_noise**2 / mean.seconds + FORCE_BIAS_DRIFT**2)
            self.force_bias = lerp(self.force_bias, force_bias, gain)
            self.rate_bias = lerp(self.rate_bias, rate, gain)
            self._bias_variance, self._learnt, self._rested = (1 - gain) * prior, end, True
