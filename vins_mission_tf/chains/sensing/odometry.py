"""One odometry's poses, and what is known of each before any filter has seen it."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ...clocks import TopicClock
from ...geometry import Pose
from ...ports import GAP_IN_PERIODS, StampedInput
from ...samples import NEVER, SECOND, Covariance, Odometry, StampedPose, nanoseconds
from ...settings.odometry import OdometrySpec
from ..history import History
from .lateness import Lateness
from .sensors import Sensors

# The quickest restart of VINS leaves a gap of 0.37 s.
RESTART_GAP = 35 * SECOND // 100
# No estimator answers sooner than this, so a younger stamp may be the time of arrival.
ON_ARRIVAL = SECOND // 50
# After a stall, real Wi-Fi links catch up with this time constant. They buffer no more than that.
CATCHING_UP, MAX_STALL = 3 * SECOND // 10, SECOND
# A source is lost when its position's variance passes 1 m² and leaps a hundredfold, as a T265's
# does. RTAB-Map says 9999 from the start.
UNSURE_VARIANCE, UNSURE_LEAP, LOST_VARIANCE = 1.0, 100.0, 1e3
# The share of each variance that the usual one takes on.
VARIANCE_GAIN = 0.05


class Reading(NamedTuple):
    """`staleness` is how much older than its stamp the pose may be. `unsure` is its own word."""

    stamp: int
    X_WS: Pose
    staleness: int = 0
    unsure: str = ""


class OdometrySource:
    def __init__(
        self,
        spec: OdometrySpec,
        sensors: Sensors,
        lateness: Lateness,
        trusts_covariance: bool,
        handle: Callable[["OdometrySource", Reading, int], None],
    ) -> None:
        self.spec, self.lateness = spec, lateness
        self._trusts_covariance, self._handle = trusts_covariance, handle
        self.input = StampedInput(
            f"{spec.section}.topic",
            spec.topic,
            Odometry,
            self._on_odometry,
            required=True,
            clock=TopicClock(sensors.clock),
            time_offset=nanoseconds(spec.time_offset),
        )
        self.message = Odometry(0, Pose())
        """The newest."""
        self.poses: History[StampedPose] = History()
        """The aircraft in W."""
        self.raced = NEVER
        """When poses that are stamped on arrival last raced to catch up after a stall."""
        self.same_z_since = 0
        self._staleness = 0
        self._usual_variance: float | None = None

    @property
    def max_gap(self) -> float:
        """The longest interval between two poses that cannot hide a restart."""
        return max(RESTART_GAP, GAP_IN_PERIODS * self.input.period)

    def speed_at(self, stamp: int) -> float:
        """Over the two tenths of a second before; 0 where that is not known."""
        before, after = self.poses.before(stamp - SECOND // 5), self.poses.before(stamp)
        if not (before and after and before is not after):
            return 0.0
        return math.dist(before.pose.p, after.pose.p) * SECOND / (after.stamp - before.stamp)

    def _on_odometry(self, message: Odometry, now: int) -> None:
        port, stamp, X_WS = self.input, message.stamp, message.pose
        if not 0 < stamp - port.clock.computer.offset < 2**31 * SECOND:
            port.reject(f"stamp is out of range once {self.spec.section}.time_offset is added")
            return
        last, self.message = self.message, message
        self.lateness.measure(port.clock.delay, now)
        self.poses.add(StampedPose(stamp, X_WS @ self.spec.X_SB))
        if X_WS.p[2] != last.pose.p[2]:
            self.same_z_since = stamp
        on_arrival = abs(port.clock.delay + port.time_offset) < ON_ARRIVAL and last.stamp
        self._staleness = self._stale_by(stamp, stamp - last.stamp) if on_arrival else 0
        unsure = self._unsure(message.pose_covariance) if self._trusts_covariance else ""
        self._handle(self, Reading(stamp, X_WS, self._staleness, unsure), now)

    def _stale_by(self, stamp: int, interval: int) -> int:
        """The first pose after a stall may be as old as the stall, under a fresh stamp."""
        period = self.input.period or max(interval, 0)
        if self._staleness > RESTART_GAP // 4 and interval < period / GAP_IN_PERIODS:
            self.raced = stamp
        left = self._staleness * math.exp(-max(interval, 0) / CATCHING_UP)
        staleness = min(max(left, 0.0) + max(interval - 1.5 * period, 0.0), MAX_STALL)
        return int(staleness) if staleness > SECOND // 1000 else 0

    def _unsure(self, covariance: Covariance | None) -> str:
        if not covariance:
            return ""
        # A 2D source gives its height a huge variance at all times.
        variance = max(covariance[0], covariance[7])
        usual = variance if self._usual_variance is None else self._usual_variance
        if variance >= LOST_VARIANCE or variance > max(UNSURE_VARIANCE, UNSURE_LEAP * usual):
            return (
                f"it says that it is lost, with a variance of {variance:.4g} m²; "
                "if that figure is wrong, set covariance.from_source: false"
            )
        self._usual_variance = usual + VARIANCE_GAIN * (variance - usual)
        return ""
