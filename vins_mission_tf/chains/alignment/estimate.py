"""One accepted odometry sample as the aircraft's state in M, with its covariances."""

from typing import NamedTuple

from ...geometry import Pose, Rotation, Vector, covariance
from ...geometry.vector import add, cross
from ...samples import Covariance, Odometry
from ...settings import Rig, Settings
from .source_twist import SourceTwist
from .tracker import Tracker

RATE_SIGMA = 0.1


class Estimate(NamedTuple):
    """The pose's covariance is in M's axes and the twist's in B's.

    `measured` tells that the velocity is the source's own, and not derived by us.
    """

    stamp: int
    X_MB: Pose
    v_M: Vector
    rate_B: Vector
    pose_covariance: Covariance
    twist_covariance: Covariance
    measured: bool


class Estimator:
    def __init__(self, settings: Settings, rig: Rig) -> None:
        floor = settings.covariance
        self.twist = SourceTwist(settings.vins.twist_in)
        self._rig = rig
        self._R_BS = rig.X_SB.R.inverse()
        self._lever_B = self._R_BS.apply(rig.X_SB.p)
        self._pose_floor = covariance.diagonal(floor.position, floor.orientation)
        self._twist_floor = covariance.diagonal(floor.velocity, RATE_SIGMA)

    def estimate(self, odometry: Odometry, tracker: Tracker) -> Estimate:
        X_MB, v_M, rate_B = tracker.predictor.motion
        R_MW, R_MB = tracker.X_MW.R, X_MB.R
        twist_covariance = self._twist_floor
        v_WS = self.twist.velocity(odometry)
        if v_WS:
            if odometry.angular and self.twist.axes == "body" and not tracker.predictor.state:
                rate_B = self._R_BS.apply(odometry.angular)
            v_M = add(R_MW.apply(v_WS), R_MB.apply(cross(rate_B, self._lever_B)))
            if odometry.twist_covariance:
                R_B = self._R_BS if self.twist.axes == "body" else R_MB.inverse() @ R_MW
                given = covariance.filled(odometry.twist_covariance, self._twist_floor)
                twist_covariance = covariance.carry(given, R_B, R_B, self._lever_B)
        pose_covariance = self._pose_covariance(odometry, R_MW, R_MB)
        if tracker.bridged_variance:
            pose_covariance = covariance.widened(pose_covariance, tracker.bridged_variance, 0.0)
        return Estimate(
            odometry.stamp, X_MB, v_M, rate_B, pose_covariance, twist_covariance, v_WS is not None
        )

    def _pose_covariance(self, odometry: Odometry, R_MW: Rotation, R_MB: Rotation) -> Covariance:
        if not odometry.pose_covariance:
            return self._pose_floor
        R_angular = R_MB @ self._R_BS if self._rig.local_orientation_covariance else R_MW
        given = covariance.filled(odometry.pose_covariance, self._pose_floor)
        return covariance.carry(given, R_MW, R_angular, R_MB.apply(self._lever_B))
