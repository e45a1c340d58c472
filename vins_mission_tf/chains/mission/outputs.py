"""The aircraft's topics and TF."""

from ...geometry import Pose, Rotation
from ...geometry.conventions import R_AN, north_from_level
from ...ports import Delivery, Output
from ...samples import MissionFrame, Odometry, StampedPose, Transform, Transforms, Twist
from ...settings import Rig
from ..chain import Chain
from ..sensing.sensors import frame_output
from ..static_frames import static_tf_output
from .estimate import Estimate
from .frames import Frames
from .trail import Trail

ODOMETRY = "nav_msgs/msg/Odometry"
POSE = "geometry_msgs/msg/PoseStamped"


class Outputs:
    def __init__(self, chain: Chain, rig: Rig, frames: Frames) -> None:
        settings, add = chain.settings, chain.add_output
        tf = settings.tf
        self._settings, self._X_BC, self._frames = settings, rig.X_BC, frames
        self._M = settings.mission_frame
        self._B, self._H, self._L, self._P = map(
            settings.frame, (tf.base_link, tf.base_level, tf.autopilot, tf.map)
        )
        # A fed L stands still in M. One that is only measured drifts.
        self._L_is_static = settings.autopilot.feed != "none"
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
        self._frame = add(frame_output())
        self._frame_count: Output[int] = add(
            Output("mission/frame_count", "std_msgs/msg/UInt32", delivery=Delivery.LATCHED)
        )
        self._shown: object = None
        self._corrected: Output[StampedPose] = Output("mission/corrected_pose", POSE, (self._P,))
        if settings.vins.corrected_topic:
            add(self._corrected)

    def begin_frame(self) -> None:
        self._frame_count.send(self._frames.mission.frame_count)
        self.trail.clear()

    def publish_heading(self, stamp: int, R_MB: Rotation, resting: bool) -> None:
        """For the acceleration chain."""
        self._frame.send(MissionFrame(stamp, self._frames.mission.latched, R_MB, resting))

    def publish(self, estimate: Estimate, X_PM: Pose | None) -> None:
        """`X_PM` is the loop closures' correction, if they are asked for."""
        stamp, X_MB, v_M, rate_B, pose_covariance, twist_covariance, _ = estimate
        R_BM = X_MB.R.inverse()
        self._odometry.send(
            Odometry(stamp, X_MB, R_BM.apply(v_M), rate_B, pose_covariance, twist_covariance)
        )
        if self._tf.wanted():
            self._tf.send(Transforms.of(stamp, self._moving_frames(X_MB, R_BM, X_PM)))
        pose = StampedPose(stamp, X_MB)
        if self._pose.wanted():
            self._pose.send(pose)
        if self._twist.wanted():
            self._twist.send(Twist(stamp, v_M, X_MB.R.apply(rate_B)))
        if self._X_BC and self._camera.wanted():
            self._camera.send(StampedPose(stamp, X_MB @ self._X_BC))
        if X_PM and self._corrected.wanted():
            self._corrected.send(StampedPose(stamp, X_PM @ X_MB))
        self.trail.add(pose)

    def _moving_frames(self, X_MB: Pose, R_BM: Rotation, X_PM: Pose | None) -> list[Transform]:
        frames = [Transform(self._B, self._H, Pose(R=R_BM @ Rotation.from_yaw(X_MB.R.yaw())))]
        if self._settings.tf.publish == "base_link":
            frames.insert(0, Transform(self._M, self._B, X_MB))
        elif self._settings.tf.publish == "inverse":
            frames.insert(0, Transform(self._B, self._M, X_MB.inverse()))
        if X_PM:
            frames.append(Transform(self._P, self._M, X_PM))
        if self._frames.X_ML and not self._L_is_static:
            frames.append(Transform(self._M, self._L, self._frames.X_ML))
        return frames

    def update_static_frames(self, stamp: int, X_MO: Pose, X_OW: Pose) -> bool:
        """Publishes them if they have changed, and returns whether they had."""
        shown = self._frames.mission, self._frames.X_LO, X_OW
        if shown == self._shown:
            return False
        self._shown = shown
        name, tf, heading = self._settings.frame, self._settings.tf, self._frames.mission.heading
        frames = [Transform(self._M, name(tf.world), X_MO @ X_OW)]
        if heading is not None:
            R_MN = north_from_level(heading).inverse()
            frames.append(Transform(self._M, name(tf.north), Pose(R=R_MN)))
            frames.append(Transform(name(tf.north), name(tf.enu), Pose(R=R_AN.inverse())))
        if self._frames.X_ML and self._L_is_static:
            frames.append(Transform(self._M, self._L, self._frames.X_ML))
        self._static_tf.send(Transforms.of(stamp, frames))
        return True
