"""Passes users' set-points on to the autopilot, in L, unless that could hurt."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ...geometry import Pose, Rotation
from ...geometry.vector import ZERO, norm
from ...ports import Input
from ...samples import SECOND, Command, Setpoint
from ...settings.link import AutopilotLink
from ..chain import Chain
from ..mission.frames import Frames
from ..sensing.sensors import Sensors
from ..tf_tree import TfError
from .backlog import Backlog
from .box import Box
from .local_pose import LocalPoses
from .placing import Placing
from .plan import moved, point_at
from .sender import NOT_OFFBOARD, make_sender

TOPICS = ("mission/setpoint", "mission/trajectory", "mission/cmd_vel")
# A script that has paused for this long is taken to have planned anew.
PAUSE = SECOND
# The autopilots keep the last velocity for 3 to 5 s. We end it after this long.
SILENCE = SECOND // 2
WARNING_TIME = 2 * SECOND


class _Plan(NamedTuple):
    """A command that is being played. `X_MF` is its frame, and `start` a steady time."""

    port: Input[Command]
    points: Sequence[Setpoint]
    X_MF: Pose
    start: int


class Setpoints:
    """Never repeats one: if the user's script dies, the autopilot must notice."""

    def __init__(
        self, chain: Chain, link: AutopilotLink, sensors: Sensors, frames: Frames, own: LocalPoses
    ) -> None:
        settings, limits = chain.settings, chain.settings.setpoint
        self._settings, self._sensors, self._frames, self._own = settings, sensors, frames, own
        self._sender, self.placing = make_sender(chain, link), Placing(chain, frames)
        self._box = Box(settings) if limits.min_xyz or limits.max_xyz else None
        self._inputs = [
            chain.add_input(Input(topic, topic, Command, partial(self._on_command, n, Backlog())))
            for n, topic in enumerate(TOPICS)
        ]
        self._plan: _Plan | None = None
        self._heard = self._planned_in = 0
        """When the last command came, and the count of the frame that its stream began in."""
        self._moving: int | None = None
        """The steady time of the last set-point that was sent, if it had a velocity."""
        self._as_pose: bool | None = None
        """How that one was sent. None once it has been replaced by a hold."""
        self._drops = dict.fromkeys(self._inputs, 0)
        self._warning, self._warned = "", 0
        self.limited = 0
        """How many the box has changed."""

    def _on_command(self, index: int, backlog: Backlog, command: Command, now: int) -> None:
        port, steady = self._inputs[index], self._sensors.clock.steady(now)
        paused, self._heard = steady - self._heard >= PAUSE, steady
        if backlog.is_late(command.stamp, now):
            port.reject("it is over 0.5 s later than usual")
            return
        if paused or not self._planned_in or self._sensors.arming.armed(now) is False:
            self._planned_in = self._frames.mission.frame_count
        self._plan = None
        if not command.points:
            self.hold(now)
            return
        try:
            X_MF = Pose() if self._frames.hold else self.placing.frame_of(command, now)
        except TfError as error:
            port.reject("its frame cannot be placed")
            port.trouble = str(
                error
            )  # It holds the sender's own words, so it is not counted by them.
            return
        if reason := self._play(_Plan(port, command.points, X_MF, steady), now):
            port.reject(reason)

    def tick(self, now: int) -> None:
        self.placing.tick()
        if (plan := self._plan) and (reason := self._play(plan, now)) and reason != NOT_OFFBOARD:
            plan.port.drop(reason)
        if self._moving is not None and self._sensors.clock.steady(now) - self._moving >= SILENCE:
            self.hold(now)
        for port, known in self._drops.items():
            # Outside Offboard a script is expected to run: PX4 enters it only then.
            self._drops[port] = drops = port.drops.total() - port.drops[NOT_OFFBOARD]
            if drops > known and port.trouble not in ("", NOT_OFFBOARD):
                self._warn(f"{port.topic} is not passed on: {port.trouble}", now)

    def _play(self, plan: _Plan, now: int) -> str:
        """Sends the set-point that is due, and keeps a plan that has more. Returns why not."""
        point = point_at(plan.points, self._sensors.clock.steady(now) - plan.start)
        as_pose = plan.port is self._inputs[0]
        reason = self._pass_on(moved(point, plan.X_MF), as_pose, now)
        goes_on = point is not plan.points[-1] and reason in ("", NOT_OFFBOARD)
        self._plan = plan if goes_on else None
        return reason

    def _pass_on(self, point: Setpoint, as_pose: bool, now: int) -> str:
        """Takes it in M."""
        frames, X_ML = self._frames, self._frames.X_ML
        if self._own.astray:
            return "the autopilot's position has jumped away from ours"
        if frames.hold:
            self._send(_still(frames.hold), as_pose, now)
            return "the mission frame is lost, so the aircraft holds its place"
        if X_ML is None:
            return "the mission frame, or the autopilot's place in it, is not known yet"
        if self._planned_in != frames.mission.frame_count:
            return "the mission frame is new; plan anew, after a pause of 1 s"
        X_LB = self._aircraft(now)
        p_MB = X_ML.apply(X_LB.p if X_LB else frames.local.p_LB)
        if point.p and math.dist(point.p, p_MB) > self._settings.setpoint.max_distance:
            return "it is further from the aircraft than setpoint.max_distance"
        if point.v and norm(point.v) > self._settings.guard.max_speed:
            return "its speed is above guard.max_speed"
        if self._box and not (point.p or X_LB):
            return "there is no pose, so a velocity cannot be kept in the box"
        if self._box and (inside := self._box.limit(point, p_MB)) != point:
            point, self.limited = inside, self.limited + 1
            self._warn("set-points are limited by setpoint.min_xyz and max_xyz", now)
        return self._send(moved(point, X_ML.inverse()), as_pose, now)

    def _send(self, point: Setpoint, as_pose: bool, now: int) -> str:
        if not (reason := self._sender.send(point._replace(stamp=now), as_pose)):
            _, p, _, v, a, yaw_rate = point
            moves = not p or any(v or ()) or any(a or ()) or yaw_rate
            self._moving = self._sensors.clock.steady(now) if moves else None
            self._as_pose = as_pose
        return reason

    def _aircraft(self, now: int) -> Pose | None:
        """`X_LB`. The autopilot's own comes first, since that is what it steers by."""
        X_ML, X_MB = self._frames.X_ML, self.placing.aircraft(now)
        return self._own.present(now) or (X_ML.inverse() @ X_MB if X_ML and X_MB else None)

    def hold(self, now: int) -> None:
        """Replaces the last set-point that was sent by one that stops the aircraft where it is."""
        if self._as_pose is not None:
            X_LB = self._aircraft(now)
            point = _still(X_LB) if X_LB else Setpoint(now, v=ZERO, yaw_rate=0.0)
            self._send(point, self._as_pose, now)
        self._plan = self._moving = self._as_pose = None

    def stop(self, now: int) -> None:
        if self._moving is not None:
            self.hold(now)

    def _warn(self, text: str, now: int) -> None:
        self._warning, self._warned = text, now

    def warning(self, now: int) -> str:
        return self._warning if abs(now - self._warned) < WARNING_TIME else ""


def _still(X_LB: Pose) -> Setpoint:
    return Setpoint(0, X_LB.p, Rotation.from_yaw(X_LB.R.yaw()))
