"""One followed pose as the aircraft's whole state, with checked velocities and covariances."""

import math
from typing import NamedTuple

from ...geometry import Pose, Rotation, Vector, covariance
from ...geometry.vector import ZERO, add, cross, norm
from ...samples import SECOND, Covariance, Odometry
from ...settings.guard import CovarianceFloor
from ...settings.odometry import OdometrySpec
from ..estimator import Choice, Track

# A gyro's vibration, in rad/s.
RATE_SIGMA = 0.1
# On average, a twist in the right axes is off by less than this and a quarter of the speed.
TWIST_TOLERANCE = 0.15  # m/s


class Estimate(NamedTuple):
    """The aircraft in some frame. The pose's covariance is in its axes, and the twist's in B's.

    `measured` tells that the velocity is the source's own, and not derived by us.
    """

    stamp: int
    X: Pose
    v: Vector
    rate_B: Vector
    pose_covariance: Covariance
    twist_covariance: Covariance
    measured: bool

    def moved(self, X_GF: Pose) -> "Estimate":
        """The same in a frame G, in which this one's frame has the pose `X_GF`."""
        R = X_GF.R
        turned = covariance.carry(self.pose_covariance, R, R, ZERO)
        return self._replace(X=X_GF @ self.X, v=R.apply(self.v), pose_covariance=turned)


class Describer:
    """Passes one source's own velocity on only while it agrees with the filter's."""

    def __init__(self, spec: OdometrySpec, floor: CovarianceFloor) -> None:
        self._spec, self._trusts_covariance, axes = spec, floor.from_source, spec.twist_in
        self._R_BS = spec.X_SB.R.inverse()
        self._lever_B = self._R_BS.apply(spec.X_SB.p)
        self._pose_floor = covariance.diagonal(floor.position, floor.orientation)
        self._twist_floor = covariance.diagonal(floor.velocity, RATE_SIGMA)
        # For each set of axes that the twist may be in: its mean error, as a share of the usual.
        self._misfits = dict.fromkeys([axes] if axes else ["world", "body"], 0.0)
        self._fitted = 0
        self.warning = ""

    def estimate(self, choice: Choice, X_FO: Pose) -> Estimate:
        """In a frame F. From here on, O is the chosen track's own frame."""
        track, X_FO = choice.track, X_FO @ choice.X_OT if choice.X_OT else X_FO
        odometry, world, (X_OB, v_O, rate_B) = (
            track.source.message,
            track.worlds[0],
            track.follower.motion,
        )
        velocity_variance = track.follower.velocity_variance
        twist_covariance = covariance.widened(self._twist_floor, velocity_variance, 0.0)
        measured = odometry.linear and self._source_velocity(odometry.linear, track)
        if measured:
            v_O, R_OT = measured
            if odometry.twist_covariance and self._trusts_covariance:
                R_BT = X_OB.R.inverse() @ R_OT
                given = covariance.filled(odometry.twist_covariance, self._twist_floor)
                twist_covariance = covariance.carry(given, R_BT, R_BT, self._lever_B)
        X_FB = X_FO @ X_OB
        pose_covariance = self._pose_covariance(odometry, X_FO.R @ world.X_OW.R, X_FB.R)
        if added := world.position_variance + choice.slewing**2:
            pose_covariance = covariance.widened(pose_covariance, added, world.heading_variance)
        v_F = X_FO.R.apply(v_O)
        return Estimate(
            odometry.stamp, X_FB, v_F, rate_B, pose_covariance, twist_covariance, bool(measured)
        )

    def _source_velocity(self, linear: Vector, track: Track) -> tuple[Vector, Rotation] | None:
        """B's velocity in O, and the twist's axes in O; or None if it does not fit."""
        follower, stamp = track.follower, track.follower.last.stamp
        (_, R_OB), v_O, rate_B = follower.motion
        swing, limit = R_OB.apply(cross(rate_B, self._lever_B)), follower.velocity_limit()
        usual = TWIST_TOLERANCE + norm(v_O) / 4 + math.sqrt(3 * follower.velocity_variance)
        if track.followed_since > self._fitted:
            # A fault of the odometry says nothing against the twist's axes.
            self._fitted, best = track.followed_since, min(self._misfits.values())
            self._misfits = {axes: misfit - best for axes, misfit in self._misfits.items()}
        readings = {}
        for axes, misfit in self._misfits.items():
            R_OT = R_OB @ self._R_BS if axes == "body" else track.worlds[0].X_OW.R
            v = add(R_OT.apply(linear), swing)
            error = math.dist(v, v_O)
            # Near rest every reading fits, which says nothing about the axes.
            if max(norm(linear), norm(v_O)) > TWIST_TOLERANCE / 2:
                self._misfits[axes] += 0.1 * (min(error / usual, 3.0) - misfit)
            readings[axes] = (v, R_OT) if error < limit else None
        if min(self._misfits.values()) < 1:
            self._fitted, self.warning = stamp, ""
            return readings[min(readings, key=self._misfits.__getitem__)]
        # A runaway's twist does not fit either, but the test stops that sooner.
        if stamp - self._fitted > 2 * SECOND:
            key = f"{self._spec.section}.twist_in"
            self.warning = f"velocity is derived: the twist does not fit; check {key}"
        return None

    def _pose_covariance(self, odometry: Odometry, R_FW: Rotation, R_FB: Rotation) -> Covariance:
        if not (odometry.pose_covariance and self._trusts_covariance):
            return self._pose_floor
        R_angular = R_FB @ self._R_BS if self._spec.local_orientation_covariance else R_FW
        given = covariance.filled(odometry.pose_covariance, self._pose_floor)
        return covariance.carry(given, R_FW, R_angular, R_FB.apply(self._lever_B))
