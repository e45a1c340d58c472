"""One hand's target: where it starts, how it follows the hand, and how it goes home."""

import math
from collections.abc import Callable

from ...geometry import Pose
from ...geometry.vector import scale
from ...samples import SECOND, StampedPose
from ..tf_tree import TfError, TfTree
from .arm_setup import ArmSetup
from .clutch import Clutch
from .events import Report, VrEvent
from .target import Speed, Target

# No hand guides the way home, so it is slow: 0.25 m/s is the reduced speed of industrial robots.
HOME_SPEED = Speed(0.25, math.radians(45))
# A servo stops when its commands stop, so the home pose is repeated while the arm catches up.
HOME_HOLD_NS = SECOND
# After a pause in the packets, the target moves no further than it may in this time.
MAX_INTERVAL_NS = SECOND // 20
# An arm that follows a target along a wall of the box can be slightly beyond that wall.
BOX_TOLERANCE = 0.02  # m


class Arm:
    """`problem` says why there can be no target now, or is ""."""

    def __init__(
        self,
        setup: ArmSetup,
        clutch: Clutch,
        tf: TfTree,
        publish: Callable[[StampedPose], None],
        report: Report,
    ) -> None:
        self.name = f"{setup.side}_target"
        self.home = setup.home
        self.problem = ""
        self.last_refusal = ""
        self._setup, self._clutch, self._tf = setup, clutch, tf
        self._publish, self._report = publish, report
        self._target = Target(setup.home or Pose(), setup.box)
        self._home_speed = Speed(*map(min, HOME_SPEED, setup.speed))
        self._homing = False
        self._stamp = self._last_on_the_way = 0

    def on_hand(self, hand: Pose, stamp: int, now: int) -> None:
        """Takes each tracked pose of the controller."""
        if self._clutch.held:
            # A servo compares stamps with its own clock, which a VR source may not share.
            self._follow(hand, now if self._setup.robot_frame else stamp, now)
        elif self._homing:
            self._move_home(now)

    def _follow(self, hand: Pose, stamp: int, now: int) -> None:
        if not self._clutch.following and not self._start(stamp, now):
            self._stop(now)
            return
        step, turn = self._clutch.motion(hand)
        R_RO = self._setup.R_RO
        self._target.move_goal(
            R_RO.apply(scale(step, self._setup.scale)), R_RO @ turn @ R_RO.inverse()
        )
        self._advance(stamp, self._setup.speed)

    def go_home(self, home: Pose, now: int) -> tuple[bool, str]:
        """Whether the target is on its way, and a message."""
        # A target that is being published goes on from where it is, not from the lagging arm.
        if not (self._clutch.following or self._homing or self._start(now, now)):
            return False, f"no {self.name}: {self.problem}"
        self._clutch.release()
        self._target.set_goal(home)
        self._homing, self._last_on_the_way = True, now
        self._report(now, VrEvent.HOME, f"{self.name}: going home")
        return True, f"{self.name} is going home"

    def tick(self, now: int) -> None:
        self._find_start(now)
        if self.problem and (self._clutch.following or self._homing):
            self._stop(now)
        elif self._homing:
            self._move_home(now)

    def state(self) -> str:
        if self.problem:
            return self.problem
        return "following" if self._clutch.following else "going home" if self._homing else "idle"

    def _start(self, stamp: int, now: int) -> bool:
        if start := self._find_start(now):
            self._target.restart_at(start)
            self._homing, self._stamp = False, stamp
        return start is not None

    def _stop(self, now: int) -> None:
        self._clutch.release()
        self._homing, self.last_refusal = False, self.problem
        self._report(now, VrEvent.NO_TARGET, f"{self.name}: {self.problem}")

    def _find_start(self, now: int) -> Pose | None:
        """Where a press would start the target now. If nowhere, `problem` says why."""
        try:
            pose = self._pose_from_tf(now) or self._target.pose
        except TfError as error:
            self.problem = str(error)
            return None
        if math.dist(pose.p, self._setup.box.nearest(pose.p)) > BOX_TOLERANCE:
            self.problem = f"{self._setup.end_effector} is outside the workspace box"
            return None
        self.problem = ""
        return pose

    def _pose_from_tf(self, now: int) -> Pose | None:
        robot, end_effector = self._setup.robot_frame, self._setup.end_effector
        for role, frame in (("robot frame", robot), ("end effector", end_effector)):
            if frame and frame not in self._tf:
                raise TfError(f"the {role} {frame} is not in TF")
        return self._tf.look_up(robot, end_effector, now) if end_effector else None

    def _move_home(self, now: int) -> None:
        self._advance(now, self._home_speed)
        if not self._target.arrived:
            self._last_on_the_way = now
        self._homing = abs(now - self._last_on_the_way) < HOME_HOLD_NS

    def _advance(self, stamp: int, speed: Speed) -> None:
        interval_ns = min(max(stamp - self._stamp, 0), MAX_INTERVAL_NS)
        self._stamp = stamp
        self._target.advance(interval_ns / SECOND, speed)
        self._publish(StampedPose(stamp, self._target.pose))
