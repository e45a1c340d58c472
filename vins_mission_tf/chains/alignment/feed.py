"""Sends VINS's poses to the autopilot: never predictions, or it would count its IMU twice."""

import math
from abc import ABC, abstractmethod

from ...geometry import covariance
from ...geometry.vector import ZERO, scale, sub
from ...ports import Delivery, Output
from ...samples import SECOND, Odometry, Px4Odometry, nanoseconds
from ..chain import Chain
from .estimate import Estimate

MIN_PERIOD = SECOND // 50


class Feed(ABC):
    def __init__(self) -> None:
        self._last: Estimate | None = None

    def offer(self, estimate: Estimate, velocity_limit: float, now: int) -> None:
        self._limit = velocity_limit
        last = self._last
        if last is None or not 0 <= estimate.stamp - last.stamp < MIN_PERIOD:
            self._send(estimate, last, now)
            self._last = estimate

    @abstractmethod
    def new_frame(self, now: int) -> None: ...

    @abstractmethod
    def _send(self, estimate: Estimate, previous: Estimate | None, now: int) -> None: ...


class MavrosFeed(Feed):
    """MAVROS cannot announce a reset, so each frame waits until the last is no longer fused."""

    SILENCE = 3 * SECOND // 2
    MAX_DIFFERENCING = SECOND // 2
    DIFFERENCING_SIGMA = 0.3

    def __init__(self, chain: Chain, topic: str | None) -> None:
        super().__init__()
        # Every version of MAVROS can look these two names up; with others it may send garbage.
        self._output: Output[Odometry] = chain.add_output(
            Output(topic or "mavros/odometry/out", "nav_msgs/msg/Odometry", ("odom", "base_link"))
        )
        self._window = nanoseconds(chain.settings.latch.window)
        self._sent = 0
        self._holding = False

    def new_frame(self, now: int) -> None:
        # Until the rest window began, an earlier run of this node may have fed another frame.
        self._sent = self._sent or now - self._window
        self._holding, self._last = True, None

    def _send(self, estimate: Estimate, previous: Estimate | None, now: int) -> None:
        if self._holding and 0 <= now - self._sent < self.SILENCE:
            return
        stamp, X_MB, v_M, rate_B, pose_covariance, twist_covariance, measured = estimate
        if not measured:
            # Our own velocity leans on the autopilot's IMU, and MAVROS cannot say "unknown".
            if previous is None or not 0 < stamp - previous.stamp <= self.MAX_DIFFERENCING:
                return
            moved = scale(sub(X_MB.p, previous.X.p), SECOND / (stamp - previous.stamp))
            v_M = moved if math.dist(moved, v_M) < self._limit else v_M
            twist_covariance = covariance.widened(twist_covariance, self.DIFFERENCING_SIGMA**2, 0.0)
        self._holding, self._sent = False, now
        v_B = X_MB.R.inverse().apply(v_M)
        self._output.send(Odometry(stamp, X_MB, v_B, rate_B, pose_covariance, twist_covariance))


class Px4Feed(Feed):
    def __init__(self, chain: Chain, topic: str | None) -> None:
        super().__init__()
        self._output: Output[Px4Odometry] = chain.add_output(
            Output(
                topic or "fmu/in/vehicle_visual_odometry",
                "px4_msgs/msg/VehicleOdometry",
                delivery=Delivery.BEST_EFFORT,
            )
        )
        self._resets: int | None = None

    def new_frame(self, now: int) -> None:
        # Counting on from the clock makes a restarted node's counter differ from the last run's.
        self._resets = now // SECOND if self._resets is None else self._resets + 1

    def _send(self, estimate: Estimate, previous: Estimate | None, now: int) -> None:
        stamp, X_MB, v_M, _, pose_covariance, twist_covariance, measured = estimate
        R_MB, R_BM = X_MB.R, X_MB.R.inverse()
        in_B = covariance.carry(pose_covariance, R_BM, R_BM, ZERO)
        in_M = covariance.carry(twist_covariance, R_MB, R_MB, ZERO) if measured else None
        self._output.send(
            Px4Odometry(
                stamp,
                X_MB,
                v_M if measured else None,
                covariance.linear_variances(pose_covariance),
                covariance.angular_variances(in_B),
                covariance.linear_variances(in_M) if in_M else None,
                self._resets or 0,
            )
        )


def make_feed(chain: Chain) -> Feed | None:
    autopilot = chain.settings.autopilot
    if autopilot.feed == "none":
        return None
    return (MavrosFeed if autopilot.feed == "mavros" else Px4Feed)(chain, autopilot.feed_topic)
