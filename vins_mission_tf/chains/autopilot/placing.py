"""Where the aircraft, and the frames that set-points may name, stand in M."""

from ...geometry import Pose, Rotation
from ...ports import Delivery, Input
from ...samples import SECOND, Command, StampedPose, nanoseconds
from ...vr_samples import TfLink, TfLinks
from ..chain import Chain
from ..history import History, pose_at
from ..mission.frames import Frames
from ..static_frames import mount_frames
from ..tf_tree import TfError, TfTree


class Placing:
    """Of TF it reads the static frames, and the moving ones once a set-point has needed one."""

    def __init__(self, chain: Chain, frames: Frames) -> None:
        settings, self._chain, self._frames = chain.settings, chain, frames
        tf = settings.tf
        self._M, self._timeout = settings.mission_frame, nanoseconds(settings.guard.timeout)
        self._B, self._H, self._L = map(settings.frame, (tf.base_link, tf.base_level, tf.autopilot))
        self._mission_names = {"", self._M, tf.mission}
        self._bare_names = {tf.base_link: self._B, tf.base_level: self._H}
        self._ambiguous = (
            set() if settings.vins.corrected_topic else {"map", settings.frame(tf.map)}
        )
        self._poses: History[StampedPose] = History(SECOND)
        self._heard = self._frame_count = 0
        self.tree = tree = TfTree(own_frames=())
        mounts = [
            TfLink(0, parent, child, p + R) for parent, child, (p, R) in mount_frames(settings)
        ]
        tree.add_static(TfLinks(mounts), 0)
        self._unread = [
            Input("TF", "/tf", TfLinks, tree.add),
            Input("TF", "/tf_static", TfLinks, tree.add_static, delivery=Delivery.LATCHED),
        ]
        self._needs_moving = False

    def tick(self) -> None:
        while len(self._unread) > (0 if self._needs_moving else 1):
            self._chain.listen_to_tf(self._unread.pop())

    def note_pose(self, stamp: int, X_MB: Pose, now: int) -> None:
        if self._frame_count != self._frames.mission.frame_count:
            self._poses.clear()
        self._poses.add(StampedPose(stamp, X_MB))
        self._heard, self._frame_count = now, self._frames.mission.frame_count

    def aircraft(self, now: int, stamp: int = 0) -> Pose | None:
        """`X_MB` at the stamp, or else the newest. None while there is no pose."""
        last, current = self._poses.last, self._frame_count == self._frames.mission.frame_count
        if not (last and current) or abs(now - self._heard) > self._timeout:
            return None
        return pose_at(self._poses, stamp) or last.pose

    def frame_of(self, command: Command, now: int) -> Pose:
        """Its pose in M. Raises TfError."""
        name = self._bare_names.get(command.frame, command.frame)
        if name in self._mission_names:
            return Pose()
        if name in self._ambiguous:
            raise TfError(f"MAVROS's scripts mean the autopilot's frame by {name}; use {self._M}")
        if name == self._L and self._frames.X_ML:
            return self._frames.X_ML
        X_MB = self.aircraft(now, command.stamp)
        if X_MB is None:
            raise TfError(f"there is no pose, so a frame other than {self._M} cannot be placed")
        # An aircraft leans into its speed, so "ahead" in its own axes would be a descent.
        if name == self._H or (name == self._B and not command.points[0].p):
            return Pose(X_MB.p, Rotation.from_yaw(X_MB.R.yaw()))
        if self.tree.nearest_above(name, self._B, self._M) == self._B:
            return X_MB @ self.tree.look_up(self._B, name, now)
        try:
            return self.tree.look_up(self._M, name, now)
        except TfError:
            self._needs_moving = True
            raise
