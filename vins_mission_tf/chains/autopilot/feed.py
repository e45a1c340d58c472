"""Sends the odometry's poses to the autopilot: never predictions, or its IMU would count twice."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from operator import mul
from typing import Any

from ...geometry import Vector, covariance
from ...geometry.vector import ZERO, vector
from ...ports import Delivery, Output
from ...samples import SECOND, Odometry, Px4Odometry
from ...settings.link import AutopilotLink
from ..chain import Chain
from ..mission.estimate import Estimate
from ..mission.frames import LocalFrame

# Autopilots fuse no faster than this.
MIN_PERIOD = SECOND // 50


class Feed(ABC):
    output: Output[Any]

    def __init__(self) -> None:
        self._stamp: int | None = None

    def note(self, stamp: int, p_LB: Vector) -> None:  # noqa: B027 (optional to override)
        """Takes every pose, whether it is due or not."""

    def due(self, stamp: int) -> bool:
        return self._stamp is None or not 0 <= stamp - self._stamp < MIN_PERIOD

    def send(self, estimate: Estimate, frame: LocalFrame, velocity_limit: float) -> None:
        """Takes the aircraft in L. No velocity further than the limit from its own is sent."""
        self._send(estimate, frame, velocity_limit)
        self._stamp = estimate.stamp

    @abstractmethod
    def _send(self, estimate: Estimate, frame: LocalFrame, velocity_limit: float) -> None: ...


def final_velocity(track: Sequence[tuple[int, Vector]]) -> Vector:
    """The slope at the last stamp of the least-squares parabola, or of the line through two."""
    end = track[-1][0]
    times = [(stamp - end) / SECOND for stamp, _ in track]
    # In polynomials that are orthogonal over these times, each term is fitted by itself.
    mean = sum(times) / len(times)
    line = [t - mean for t in times]
    spread = sum([x * x for x in line])
    weights = [x / spread for x in line]
    if len(times) > 2:
        skew, level = sum([x**3 for x in line]) / spread, spread / len(line)
        bend = [x * x - skew * x - level for x in line]
        gain = (2 * line[-1] - skew) / sum([b * b for b in bend])
        weights = [w + gain * b for w, b in zip(weights, bend, strict=True)]
    axes = zip(*[p for _, p in track], strict=True)
    return vector(sum(map(mul, weights, axis)) for axis in axes)


class MavrosFeed(Feed):
    # Through four poses, a parabola has the noise of one difference, and none of its lag.
    FITTED_POSES, FITTED_TIME = 4, SECOND // 4
    MAX_DIFFERENCING = SECOND // 2  # over a longer time, a difference is no present velocity
    DIFFERENCING_SIGMA = 0.3  # m/s: 2 cm of noise at 10 Hz

    def __init__(self, chain: Chain, topic: str) -> None:
        super().__init__()
        # MAVROS looks these up in TF, and sends garbage if they are not its own.
        names = chain.settings.autopilot.odom_frame, chain.settings.autopilot.base_link_frame
        self.output = chain.add_output(Output(topic, "nav_msgs/msg/Odometry", names))
        self._track: list[tuple[int, Vector]] = []

    def note(self, stamp: int, p_LB: Vector) -> None:
        track = self._track
        if track and not 0 < stamp - track[-1][0] <= self.MAX_DIFFERENCING:
            track.clear()
        track.append((stamp, p_LB))
        while len(track) > self.FITTED_POSES and stamp - track[0][0] > self.FITTED_TIME:
            del track[0]

    def _send(self, estimate: Estimate, frame: LocalFrame, velocity_limit: float) -> None:
        stamp, X_LB, v_L, rate_B, pose_covariance, twist_covariance, measured = estimate
        track = self._track
        if not measured:
            # Our own velocity leans on the autopilot's IMU, and MAVROS cannot say "unknown".
            if len(track) < 2:
                return
            if math.dist(fitted := final_velocity(track), v_L) < velocity_limit:
                v_L = fitted
            else:
                del track[:-1]
            twist_covariance = covariance.widened(twist_covariance, self.DIFFERENCING_SIGMA**2, 0.0)
        v_B = X_LB.R.inverse().apply(v_L)
        self.output.send(Odometry(stamp, X_LB, v_B, rate_B, pose_covariance, twist_covariance))


class Px4Feed(Feed):
    def __init__(self, chain: Chain, topic: str) -> None:
        super().__init__()
        self.output = chain.add_output(
            Output(topic, "px4_msgs/msg/VehicleOdometry", delivery=Delivery.BEST_EFFORT)
        )

    def _send(self, estimate: Estimate, frame: LocalFrame, velocity_limit: float) -> None:
        stamp, X_LB, v_L, _, pose_covariance, twist_covariance, measured = estimate
        R_LB, R_BL = X_LB.R, X_LB.R.inverse()
        in_B = covariance.carry(pose_covariance, R_BL, R_BL, ZERO)
        in_L = covariance.carry(twist_covariance, R_LB, R_LB, ZERO) if measured else None
        self.output.send(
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
