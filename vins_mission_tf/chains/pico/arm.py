"""One hand's target: where it starts, how it follows the hand, and how it goes home."""

import math

from ...geometry import Pose
from ...geometry.vector import scale, sub
from ...ports import Output
from ...samples import SECOND, StampedPose, Transforms
from ..chain import Chain
from ..tf_tree import TfError, TfTree
from .arm_setup import ArmSetup, add_command
from .buttons import Button
from .devices import POSE
from .events import Report, VrEvent
from .target import Speed, Target
from .tracking import MIN_INTERVAL_S

# Between two packets a hand moves by at most a margin plus a rate times their interval: 6 cm and
# 30° at 90 Hz. More than that is the tracker's own correction, and the clutch lets go.
STEP_MARGIN, TURN_MARGIN = 0.04, math.radians(25)
HAND_SPEED = Speed(2.0, math.radians(450))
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
        self, chain: Chain, setup: ArmSetup, tf: TfTree, tf_out: Output[Transforms], report: Report
    ) -> None:
        self.name, self.setup, self.grip = f"{setup.side}_target", setup, Button()
        self.problem = self.last_refusal = ""
        self._tf, self._tf_out, self._report = tf, tf_out, report
        self.output = chain.add_output(
            Output[StampedPose](f"pico/{self.name}", POSE, setup.link[:1])
        )
        self._servo = Output[StampedPose](setup.servo_topic, POSE, setup.link[:1])
        if setup.servo_topic not in ("", self.output.topic):
            add_command(chain, f"pico.{setup.side}_servo_topic", self._servo)
        self.target = Target(setup.home or Pose(), setup.box)
        self._home_speed = Speed(*map(min, HOME_SPEED, setup.speed))
        self._homing = False
        self._hand = Pose()
        self._press = self._clock = self._stamp = self._last_on_the_way = 0

    @property
    def following(self) -> bool:
        """Whether this press of the grip has already given a target."""
        return 0 < self.grip.since == self._press

    def on_hand(self, hand: Pose, stamp: int, clock: int, now: int) -> None:
        """Takes each tracked pose of the controller. `clock` is the source's time."""
        if self.grip.since:
            # A servo compares stamps with its own clock, which a VR source may not share.
            self._follow(hand, now if self.setup.robot_frame else stamp, clock, now)
        elif self._homing:
            self._move_home(now)

    def _follow(self, hand: Pose, stamp: int, clock: int, now: int) -> None:
        if not self.following:
            if not self._start(stamp, now):
                self._stop(now, self.problem)
                return
            self._press, self._hand = self.grip.since, hand
        step, turn = sub(hand.p, self._hand.p), hand.R @ self._hand.R.inverse()
        seconds = max((clock - self._clock) / SECOND, MIN_INTERVAL_S)
        self._hand, self._clock = hand, clock
        too_far = math.hypot(*step) > STEP_MARGIN + HAND_SPEED.linear * seconds
        if too_far or turn.angle() > TURN_MARGIN + HAND_SPEED.angular * seconds:
            self._stop(now, "the hand moved too far between two packets; press the grip again")
            return
        R_RO, factor = self.setup.R_RO, self.setup.scale
        self.target.move_goal(R_RO.apply(scale(step, factor)), R_RO @ turn @ R_RO.inverse())
        self._advance(stamp, self.setup.speed)

    def go_home(self, home: Pose, now: int) -> tuple[bool, str]:
        """Whether the target is on its way, and a message."""
        # A target that is being published goes on from where it is, not from the lagging arm.
        if not (self.following or self._homing or self._start(now, now)):
            return False, f"no {self.name}: {self.problem}"
        self.grip.block()
        self.target.set_goal(home)
        self._homing, self._last_on_the_way = True, now
        self._report(now, VrEvent.HOME, f"{self.name}: going home")
        return True, f"{self.name} is going home"

    def tick(self, now: int) -> None:
        self._find_start(now)
        if self.problem and (self.following or self._homing):
            self._stop(now, self.problem)
        elif self._homing:
            self._move_home(now)

    def state(self) -> str:
        if self.problem:
            return self.problem
        return "following" if self.following else "going home" if self._homing else "idle"

    def _start(self, stamp: int, now: int) -> bool:
        if start := self._find_start(now):
            self.target.restart_at(start)
            self._homing, self._stamp = False, stamp
        return start is not None

    def _stop(self, now: int, reason: str) -> None:
        self.grip.block()
        self._homing, self.last_refusal = False, reason
        self._report(now, VrEvent.NO_TARGET, f"{self.name}: {reason}")

    def _find_start(self, now: int) -> Pose | None:
        """Where a press would start the target now. If nowhere, `problem` says why."""
        try:
            pose = self._pose_from_tf(now) or self.target.pose
        except TfError as error:
            self.problem = str(error)
            return None
        if math.dist(pose.p, self.setup.box.nearest(pose.p)) > BOX_TOLERANCE:
            self.problem = f"{self.setup.end_effector} is outside the workspace box"
            return None
        self.problem = ""
        return pose

    def _pose_from_tf(self, now: int) -> Pose | None:
        robot, end_effector = self.setup.robot_frame, self.setup.end_effector
        for role, frame in (("robot frame", robot), ("end effector", end_effector)):
            if frame and frame not in self._tf:
                raise TfError(f"the {role} {frame} is not in TF")
        return self._tf.look_up(robot, end_effector, now) if end_effector else None

    def _move_home(self, now: int) -> None:
        self._advance(now, self._home_speed)
        if not self.target.arrived:
            self._last_on_the_way = now
        self._homing = abs(now - self._last_on_the_way) < HOME_HOLD_NS

    def _advance(self, stamp: int, speed: Speed) -> None:
        interval_ns = min(max(stamp - self._stamp, 0), MAX_INTERVAL_NS)
        self._stamp = stamp
        self.target.advance(interval_ns / SECOND, speed)
        pose = self.target.pose
        self.output.send(StampedPose(stamp, pose))
        self._servo.send(StampedPose(stamp, pose))
        if self._tf_out.wanted():
            self._tf_out.send(Transforms(stamp, (self.setup.link,), [pose.p + pose.R]))
