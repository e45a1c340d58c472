"""Moves a point cloud into M, by the published pose at the cloud's own stamp.

It reads only topics, so it runs in a process of its own, where it cannot delay a pose.
"""

import math
from collections import deque

from ..errors import MessageError
from ..events import Level, Status
from ..geometry import Pose
from ..ports import Delivery, Input, Output
from ..samples import SECOND, Cloud, FramedPose, MissionFrame, Odometry, StampedPose, nanoseconds
from ..settings import Rig, Settings
from ..vr_samples import TfLinks
from .chain import Chain
from .history import History, pose_at
from .tf_tree import TfError, TfTree

TOPIC = "mission/cloud"
DEPTH = 5  # clouds in each of DDS's queues; one may be megabytes
MAX_WAIT = SECOND // 2  # for the pose after a cloud's stamp
MAX_POSE_GAP = SECOND // 4  # an aircraft may turn any way in a longer one
MAX_SILENCE = 2 * SECOND
# Between two poses, a larger change of W in M is a jump or a restart, and not noise.
MAX_SHIFT, MAX_TURN = 0.1, math.radians(2)  # m, rad
NO_POSE = "no pose at the cloud's stamp"


class _TooEarlyError(Exception):
    """The pose after the cloud's stamp is still to come."""


class CloudChain(Chain):
    def __init__(self, settings: Settings) -> None:
        super().__init__("cloud_node", settings)
        topic = settings.cloud.topic
        if not (topic and settings.vins.topic):
            raise settings.error("cloud.topic", f"and vins.topic are needed for {TOPIC}")
        if settings.resolve(topic) == settings.resolve(TOPIC):
            raise settings.error("cloud.topic", "is our own output; name the sensor's cloud")
        rig = Rig.from_settings(settings)
        self._X_SB, self._time_offset = rig.X_SB, nanoseconds(rig.time_offset)
        self._base_link = settings.frame(settings.tf.base_link)
        self._in_M: History[StampedPose] = History()
        self._in_W: History[StampedPose] = History()
        self._tree = TfTree(own_frames=())
        self._worlds, self._sensor = {settings.frame(settings.tf.world)}, ""
        self._waiting: deque[tuple[Cloud, int]] = deque()
        self._latched, self._cloud_stamp, self._problem = 0, 0, NO_POSE

        add, latched = self.add_input, Delivery.LATCHED
        add(Input("vins.topic", settings.vins.topic, FramedPose, self._on_odometry))
        add(Input("frame", "mission/frame", MissionFrame, self._on_frame, delivery=latched))
        add(Input("static TF", "/tf_static", TfLinks, self._tree.add_static, delivery=latched))
        add(Input("pose", "mission/odometry", Odometry, self._on_pose))
        # A large message is sent in many packets. Without repairs, one lost packet loses it.
        self._input = add(
            Input("cloud.topic", topic, Cloud, self._on_cloud, delivery=Delivery.RELIABLE)
        )
        self._output: Output[tuple[Cloud, Pose]] = self.add_output(
            Output(TOPIC, "sensor_msgs/msg/PointCloud2", (settings.mission_frame,))
        )
        self._input.depth = self._output.depth = DEPTH

    def _on_odometry(self, sample: FramedPose, now: int) -> None:
        self._in_W.add(StampedPose(sample.stamp + self._time_offset, sample.pose @ self._X_SB))
        self._worlds = {self.settings.frame(self.settings.tf.world), sample.world}
        self._sensor = sample.child

    def _on_pose(self, sample: Odometry, now: int) -> None:
        self._in_M.add(StampedPose(sample.stamp, sample.pose))
        self._pass_on(now)

    def _on_frame(self, frame: MissionFrame, now: int) -> None:
        self._latched = frame.latched

    def _on_cloud(self, cloud: Cloud, now: int) -> None:
        self._waiting.append((cloud, now))
        self._cloud_stamp = cloud.stamp
        self._pass_on(now)

    def tick(self, now: int) -> None:
        self._pass_on(now)
        super().tick(now)

    def _pass_on(self, now: int) -> None:
        while self._waiting:
            cloud, receipt = self._waiting[0]
            try:
                stamp, X_MF = self._place(cloud, now)
                self._problem = ""
            except _TooEarlyError:
                if 0 <= now - receipt < MAX_WAIT:
                    return
                self._problem = NO_POSE
            except MessageError as error:
                self._problem = str(error)
            self._waiting.popleft()
            if self._problem:
                self._input.drops[self._problem] += 1
            elif self._output.wanted():
                self._output.send((cloud._replace(stamp=stamp), X_MF))

    def _place(self, cloud: Cloud, now: int) -> tuple[int, Pose]:
        """The cloud's stamp on the pose's clock, and the pose then of its frame F."""
        odometry_stamp = cloud.stamp + self._time_offset
        if cloud.frame in self._worlds:
            return odometry_stamp, self._X_MW(odometry_stamp)
        try:
            X_BF = self._tree.look_up(self._base_link, cloud.frame, now)
            return cloud.stamp, self._X_MB(cloud.stamp) @ X_BF
        except TfError:
            if cloud.frame and cloud.frame == self._sensor:
                return odometry_stamp, self._X_MB(odometry_stamp) @ self._X_SB.inverse()
        raise MessageError(
            f"its frame '{cloud.frame[:100]}' is not the odometry's world, "
            f"and /tf_static does not link it to {self._base_link}"
        )

    def _X_MB(self, stamp: int) -> Pose:
        before, _ = _around(self._in_M, stamp)
        if 0 <= self._latched - before.stamp < SECOND:
            raise MessageError("it is from before the latch")
        X_MB = pose_at(self._in_M, stamp)
        assert X_MB
        return X_MB

    def _X_MW(self, stamp: int) -> Pose:
        """W as it was then. TF's static link has no time, and may be of a later W."""
        before, after = _around(self._in_W, stamp)
        X_MW = self._X_MB(before.stamp) @ before.pose.inverse()
        expected, X_MB = X_MW @ after.pose, self._X_MB(after.stamp)
        if math.dist(expected.p, X_MB.p) > MAX_SHIFT or expected.R.angle_to(X_MB.R) > MAX_TURN:
            raise MessageError("the odometry's world moved at the cloud's stamp")
        return X_MW

    def status(self, now: int) -> Status:
        problem = self._problem
        if self._input.trouble or not self._input.heard_within(MAX_SILENCE, now):
            problem = self._input.silence(now)
        elif problem == NO_POSE and (pose := self._in_M.last):
            problem += f"; the last pose is {(now - pose.stamp) / SECOND:.1f} s old"
            problem += f", and the last cloud {(now - self._cloud_stamp) / SECOND:.1f} s"
        if problem:
            return Status(Level.WARN, f"waiting: {problem}", {"state": "waiting"})
        return Status(Level.OK, "ready: publishing", {"state": "ready"})


def _around(poses: History[StampedPose], stamp: int) -> tuple[StampedPose, StampedPose]:
    before, after = poses.before(stamp), poses.after(stamp)
    if after is None:
        raise _TooEarlyError
    if before is None or after.stamp - before.stamp > MAX_POSE_GAP:
        raise MessageError(NO_POSE)
    return before, after
