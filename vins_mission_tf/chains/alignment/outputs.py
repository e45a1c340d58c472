"""The aircraft's topics and TF."""

from ...geometry import Pose, Rotation, covariance
from ...geometry.conventions import R_AN, north_from_level
from ...geometry.vector import ZERO
from ...ports import Output
from ...samples import SECOND, Odometry, StampedPose, Transform, Transforms, Twist
from ...settings import Rig
from ..chain import Chain
from ..static_frames import static_tf_output
from .estimate import Estimate
from .latch import Latch
from .predictor import Motion
from .trail import Trail

# How fast a prediction's error grows: in m/s² for the velocity, and in rad/s.
FORCE_SIGMA, RATE_SIGMA = 0.5, 0.02

ODOMETRY = "nav_msgs/msg/Odometry"
POSE = "geometry_msgs/msg/PoseStamped"


class Outputs:
    def __init__(self, chain: Chain, rig: Rig) -> None:
        settings, add = chain.settings, chain.add_output
        tf = settings.tf
        self._settings, self._X_BC = settings, rig.X_BC
        self._M, self._B, self._H = map(settings.frame, (tf.mission, tf.base_link, tf.base_level))
        M, B = self._M, self._B
        self._odometry: Output[Odometry] = add(Output("mission/odometry", ODOMETRY, (M, B)))
        self.fast: Output[Odometry] = add(Output("mission/fast_odometry", ODOMETRY, (M, B)))
        self._pose: Output[StampedPose] = add(Output("mission/pose", POSE, (M,)))
        self._twist: Output[Twist] = add(
            Output("mission/twist", "geometry_msgs/msg/TwistStamped", (M,))
        )
        self._camera: Output[StampedPose] = Output("mission/camera_pose", POSE, (M,))
        if rig.X_BC:
            add(self._camera)
        self._tf: Output[Transforms] = add(Output("/tf", "tf2_msgs/msg/TFMessage"))
        self._static_tf = add(static_tf_output())
        self.trail = Trail(add(Output("mission/path", "nav_msgs/msg/Path", (M,))))
        self._fast_twist_in_M = settings.fast_odometry.twist_in == "mission"
        self._basis: Estimate | None = None

    def begin_frame(self, stamp: int, latch: Latch) -> None:
        self._basis = None
        self.trail.clear()
        self.publish_frames(stamp, latch.X_MW, latch.heading)

    def publish(self, estimate: Estimate) -> None:
        stamp, X_MB, v_M, rate_B, pose_covariance, twist_covariance, _ = estimate
        R_BM = X_MB.R.inverse()
        self._odometry.send(
            Odometry(stamp, X_MB, R_BM.apply(v_M), rate_B, pose_covariance, twist_covariance)
        )
        if self._tf.wanted():
            self._tf.send(Transforms.of(stamp, self._moving_frames(X_MB, R_BM)))
        pose = StampedPose(stamp, X_MB)
        if self._pose.wanted():
            self._pose.send(pose)
        if self._twist.wanted():
            self._twist.send(Twist(stamp, v_M, X_MB.R.apply(rate_B)))
        if self._X_BC and self._camera.wanted():
            self._camera.send(StampedPose(stamp, X_MB @ self._X_BC))
        self.trail.add(pose)
        if self._fast_twist_in_M and estimate.measured:
            in_M = covariance.carry(twist_covariance, X_MB.R, X_MB.R, ZERO)
            estimate = estimate._replace(twist_covariance=in_M)
        self._basis = estimate

    def _moving_frames(self, X_MB: Pose, R_BM: Rotation) -> list[Transform]:
        frames = [Transform(self._B, self._H, Pose(R=R_BM @ Rotation.from_yaw(X_MB.R.yaw())))]
        if self._settings.tf.publish == "base_link":
            frames.insert(0, Transform(self._M, self._B, X_MB))
        elif self._settings.tf.publish == "inverse":
            frames.insert(0, Transform(self._B, self._M, X_MB.inverse()))
        return frames

    def publish_prediction(self, stamp: int, motion: Motion) -> None:
        basis = self._basis
        if basis is None:
            return
        X_MB, v, rate = motion
        if self._fast_twist_in_M:
            rate = X_MB.R.apply(rate)
        else:
            v = X_MB.R.inverse().apply(v)
        dt2 = ((stamp - basis.stamp) / SECOND) ** 2
        drift = FORCE_SIGMA**2 * dt2
        pose_covariance = covariance.widened(
            basis.pose_covariance,
            (basis.twist_covariance[0] + drift / 4) * dt2,
            RATE_SIGMA**2 * dt2,
        )
        twist_covariance = covariance.widened(basis.twist_covariance, drift, 0.0)
        self.fast.send(Odometry(stamp, X_MB, v, rate, pose_covariance, twist_covariance))

    def publish_frames(self, stamp: int, X_MW: Pose, heading: float | None) -> None:
        name, tf = self._settings.frame, self._settings.tf
        frames = [Transform(self._M, name(tf.world), X_MW)]
        if heading is not None:
            R_MN = north_from_level(heading).inverse()
            frames.append(Transform(self._M, name(tf.north), Pose(R=R_MN)))
            frames.append(Transform(name(tf.north), name(tf.enu), Pose(R=R_AN.inverse())))
        self._static_tf.send(Transforms.of(stamp, frames))
