"""Sends the odometry's poses to the autopilot: never predictions, or its IMU would count twice."""

import math
from abc import ABC, abstractmethod

from ...geometry import covariance
from ...geometry.vector import ZERO, scale, sub
from ...ports import Delivery, Output
from ...samples import SECOND, Odometry, Px4Odometry
from ...settings.link import AutopilotLink
from ..chain import Chain
from ..mission.estimate import Estimate
from ..mission.frames import LocalFrame

# Autopilots fuse no faster than this.
MIN_PERIOD = SECOND // 50


class Feed(ABC):
    def __init__(self) -> None:
        self._last: Estimate | None = None

    def due(self, stamp: int) -> bool:
        return self._last is None or not 0 <= stamp - self._last.stamp < MIN_PERIOD

    def send(self, estimate: Estimate, frame: LocalFrame, velocity_limit: float) -> None:
        """Takes the aircraft in L. No velocity further than the limit from its own is sent."""
        self._send(estimate, frame, velocity_limit)
        self._last = estimate

    @abstractmethod
    def _send(self, estimate: Estimate, frame: LocalFrame, velocity_limit: float) -> None: ...


class MavrosFeed(Feed):
    MAX_DIFFERENCING = SECOND // 2  # over a longer time, a difference is no present velocity
    DIFFERENCING_SIGMA = 0.3  # m/s: 2 cm of noise at 10 Hz

    def __init__(self, chain: Chain, topic: str) -> None:
        super().__init__()
        # Every version of MAVROS can look these two names up; with others it may send garbage.
        self._output: Output[Odometry] = chain.add_output(
            Output(topic, "nav_msgs/msg/Odometry", ("odom", "base_link"))
        )

    def _send(self, estimate: Estimate, frame: LocalFrame, velocity_limit: float) -> None:
        stamp, X_LB, v_L, rate_B, pose_covariance, twist_covariance, measured = estimate
        if not measured:
            # Our own velocity leans on the autopilot's IMU, and MAVROS cannot say "unknown".
            last = self._last
            if last is None or not 0 < stamp - last.stamp <= self.MAX_DIFFERENCING:
                return
            moved = scale(sub(X_LB.p, last.X.p), SECOND / (stamp - last.stamp))
            v_L = moved if math.dist(moved, v_L) < velocity_limit else v_L
            twist_covariance = covariance.widened(twist_covariance, self.DIFFERENCING_SIGMA**2, 0.0)
        v_B = X_LB.R.inverse().apply(v_L)
        self._output.send(Odometry(stamp, X_LB, v_B, rate_B, pose_covariance, twist_covariance))


class Px4Feed(Feed):
    def __init__(self, chain: Chain, topic: str) -> None:
        super().__init__()
        self._output: Output[Px4Odometry] = chain.add_output(
            Output(topic, "px4_msgs/msg/VehicleOdometry", delivery=Delivery.BEST_EFFORT)
        )

    def _send(self, estimate: Estimate, frame: LocalFrame, velocity_limit: float) -> None:
        stamp, X_LB, v_L, _, pose_covariance, twist_covariance, measured = estimate
        R_LB, R_BL = X_LB.R, X_LB.R.inverse()
        in_B = covariance.carry(pose_covariance, R_BL, R_BL, ZERO)
        in_L = covariance.carry(twist_covariance, R_LB, R_LB, ZERO) if measured else None
        self._output.send(
            Px4Odometry(
                stamp,
                X_LB,
                v_L if measured else None,
                covariance.linear_variances(pose_covariance),
                covariance.angular_variances(in_B),
                covariance.linear_variances(in_L) if in_L else None,
                frame.reset_count,
                frame.north_known,
            )
        )


def make_feed(chain: Chain, link: AutopilotLink) -> Feed | None:
    autopilot = chain.settings.autopilot
    if autopilot.feed == "none":
        return None
    return (MavrosFeed if autopilot.feed == "mavros" else Px4Feed)(chain, link.feed_topic)
