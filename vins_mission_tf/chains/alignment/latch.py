"""When a mission frame may be made, and what it is; or what stands in the way."""

import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from ...geometry import Pose, Rotation, Vector
from ...geometry.conventions import G, heading_of, world_alignment
from ...geometry.rotation import mean_rotation
from ...geometry.vector import UP, ZERO, angle_between, mean, norm, scale
from ...ports import StampedInput
from ...samples import SECOND, Odometry, StampedPose
from ...settings import Rig, Settings
from ..history import MAX_ATTITUDE_GAP, attitude_at
from ..sensors import UNRELATED, Sensors, clock_problem
from .rest import MAX_SWAY, RestWindow, sway, thinned

# Beyond these the nose gives no heading, and the aircraft lies on its back.
MAX_PITCH, MAX_TILT = math.radians(80), math.radians(120)
# The heading only names north, so a compass may still be settling.
MAX_HEADING_SWAY = math.radians(3)
# A resting place is new beyond these.
NEW_PLACE, NEW_HEADING = 0.05, math.radians(2)


class Cause(Enum):
    NO_ODOMETRY = auto()
    NO_ATTITUDE = auto()
    CLOCKS = auto()
    LOW_RATE = auto()
    COLLECTING = auto()
    MOVING = auto()
    ATTITUDE = auto()
    ARMED = auto()
    ARMING_UNKNOWN = auto()
    NOT_REQUESTED = auto()
    MOUNT = auto()
    LATE = auto()
    FROZEN = auto()
    RUNAWAY = auto()
    UNPROVEN = auto()


class Obstacle(NamedTuple):
    """Why there is no latch yet. `detail` may change from sample to sample."""

    cause: Cause
    detail: str


class Latch(NamedTuple):
    """The mission frame. `heading` and `mount_error` are None where nothing measured them."""

    stamp: int
    X_MW: Pose
    R_MB: Rotation
    heading: float | None
    mount_error: float | None

    def figures(self) -> dict[str, object]:
        roll, pitch, _ = self.R_MB.rpy_deg()
        return {
            "heading_deg": None if self.heading is None else math.degrees(self.heading),
            "roll_deg": roll,
            "pitch_deg": pitch,
            "mount_error_deg": None if self.mount_error is None else math.degrees(self.mount_error),
        }

    def describe(self) -> str:
        shown = (
            f"{name.removesuffix('_deg').replace('_', ' ')} {value:.1f}°"
            for name, value in self.figures().items()
            if value is not None
        )
        return f"new mission frame: {', '.join(shown)}"


class Latcher:
    """Watches for rest, before the latch and after it."""

    def __init__(
        self, settings: Settings, rig: Rig, sensors: Sensors, odometry: StampedInput[Odometry]
    ) -> None:
        self._settings, self._rig, self._sensors, self._odometry = settings, rig, sensors, odometry
        self.window = RestWindow(settings.latch)
        self.resting = self.ever_armed = self.requested = False
        self._in_motion_allowed = self._latched = False
        self._motion = Obstacle(Cause.COLLECTING, "")

    def request(self, now: int, has_pose: bool) -> tuple[bool, str]:
        armed = self._sensors.arming.armed(now)
        if armed and has_pose:
            return False, "refused: the aircraft is armed, and has a pose"
        self.requested = True
        # With this trigger, a call on the ground has always meant the next rest.
        maybe_flying = armed is None and (
            self._latched or self._settings.latch.trigger != "service"
        )
        self._in_motion_allowed = not has_pose and bool(armed or maybe_flying)
        if self._in_motion_allowed:
            return True, "will latch as soon as the odometry has proved itself"
        return True, "will latch at the next rest"

    def watch_arming(self, now: int, has_pose: bool) -> None:
        armed = bool(self._sensors.arming.armed(now))
        self.ever_armed |= armed
        # A request must not wait for the landing, or for a later loss.
        if (armed and not self._in_motion_allowed) or (has_pose and self._in_motion_allowed):
            self.requested = self._in_motion_allowed = False

    def done(self) -> None:
        self.requested, self._in_motion_allowed, self._latched = False, False, True

    def start_over(self) -> None:
        self.ever_armed = False
        self.window.poses.clear()

    def judge_rest(self, stamp: int, now: int) -> None:
        """Sets `resting` from the window that ends at `stamp`."""
        poses, port = self.window.ending_at(stamp), self._odometry
        self.resting = False
        if not poses:
            self._motion = Obstacle(Cause.COLLECTING, "collecting a window of unbroken odometry")
            if self.window.too_slow(port.period):
                detail = (
                    f"{port.topic} comes at {SECOND / port.period:.1f} Hz; it needs 5 Hz or more"
                )
                self._motion = Obstacle(Cause.LOW_RATE, detail)
            return
        tail = [pose for _, pose in poses[len(poses) // 2 :]]
        if motion := self.window.motion(poses):
            self._motion = Obstacle(Cause.MOVING, f"the aircraft is not at rest: it {motion}")
        elif tail.count(tail[0]) == len(tail) and self._sensors.shaken(now):
            detail = "frozen: the odometry repeats one pose while the IMU shakes; restart VINS"
            self._motion = Obstacle(Cause.FROZEN, detail)
        else:
            self.resting = True
        self._sensors.report_rest(stamp, self.resting)

    def wants_new(self, X_MB: Pose, now: int) -> bool:
        """Whether a healthy frame should give way to one at the place where the aircraft rests."""
        follows = (
            self._settings.latch.trigger == "auto"
            and self._sensors.arming.armed(now) is False
            and not self.ever_armed
        )
        moved = math.hypot(*X_MB.p) > NEW_PLACE or abs(X_MB.R.yaw()) > NEW_HEADING
        return self.requested or (follows and moved)

    def attempt(self, lost: bool, unproven: Obstacle | None, now: int) -> Latch | Obstacle:
        """`unproven` says why the odometry may not be latched on while it moves."""
        if obstacle := self._missing_attitude(now):
            return obstacle
        in_motion = self._in_motion_allowed or self._settings.latch.trigger == "at_once"
        if not self.resting:
            if in_motion and self._motion.cause is Cause.MOVING:
                return unproven or self.instant()
            failed = unproven and unproven.cause is not Cause.UNPROVEN
            return unproven if unproven and failed else self._motion
        if not in_motion and (obstacle := self._forbidden(lost, now)):
            return obstacle
        port = self._sensors.attitude
        rest = self.window.ending_at(port.stamp if port.topic else self.window.newest)
        if not rest or self.window.motion(rest):
            return Obstacle(Cause.COLLECTING, "waiting for the attitude to catch up")
        return self._make(thinned(rest))

    def instant(self) -> Latch | Obstacle:
        """From the newest pose that the attitude covers."""
        port, poses = self._sensors.attitude, self.window.poses
        pose = poses.before(port.stamp) if port.topic else poses.last
        if pose is None or poses.last is None or poses.last.stamp - pose.stamp > MAX_ATTITUDE_GAP:
            return Obstacle(Cause.COLLECTING, "waiting for the attitude to catch up")
        return self._make([pose])

    def _missing_attitude(self, now: int) -> Obstacle | None:
        port = self._sensors.attitude
        if not port.topic:
            return None
        if not port.heard_within(2 * MAX_ATTITUDE_GAP, now):
            return Obstacle(Cause.NO_ATTITUDE, port.silence(now))
        if abs(port.stamp - self.window.newest) > UNRELATED:
            advice = "synchronise them, or set vins.time_offset or autopilot.stamps"
            return Obstacle(Cause.CLOCKS, clock_problem(port, self._odometry, advice))
        return None

    def _forbidden(self, lost: bool, now: int) -> Obstacle | None:
        port, armed = self._sensors.arming.input, self._sensors.arming.armed(now)
        if armed:
            return Obstacle(Cause.ARMED, "the aircraft is armed; disarm, or call mission/relatch")
        if port.topic and armed is None:
            reason = port.silence(now) if not port.heard_within(SECOND, now) else "not connected"
            return Obstacle(Cause.ARMING_UNKNOWN, f"not known to be disarmed: {reason}")
        automatic = armed is False if lost else self._settings.latch.trigger == "auto"
        if not (self.requested or automatic):
            return Obstacle(Cause.NOT_REQUESTED, "at rest; call mission/relatch")
        return None

    def _make(self, poses: Sequence[StampedPose]) -> Latch | Obstacle:
        """From the aircraft in W: at rest, or at one instant."""
        port, attitudes = self._sensors.attitude, []
        if port.topic:
            matched = [attitude_at(self._sensors.attitudes, stamp) for stamp, _ in poses]
            attitudes = [R for R in matched if R]
            if len(attitudes) < len(matched):
                return Obstacle(Cause.COLLECTING, f"{port.topic} does not cover the rest yet")
        R_WB = mean_rotation([pose.R for _, pose in poses])
        R_AB = mean_rotation(attitudes) if attitudes else R_WB
        if problem := _attitude_problem(R_AB, attitudes):
            return Obstacle(Cause.ATTITUDE, problem)

        R_MW = world_alignment(R_AB.without_yaw(), R_WB)
        if self._rig.gravity_aligned:
            witness = "VINS's level world"
            error = R_MW.tilt() if attitudes else self._imu_error("flight_imu", R_WB, poses)
            R_MW = Rotation.from_yaw(R_MW.turn_about_z())
        else:
            witness, error = "the camera's IMU", self._imu_error("camera_imu", R_AB, poses)
        # In flight, the autopilot's own tilt may be off by as much again.
        limit = self._settings.latch.max_mount_error_deg * (2 if len(poses) == 1 else 1)
        if error is not None and math.degrees(error) > limit:
            detail = (
                f"the mount disagrees with gravity by {math.degrees(error):.1f}°, going by "
                f"{witness}; check mount.rpy_deg, then vins.pose_of and vins.gravity_aligned"
            )
            return Obstacle(Cause.MOUNT, detail)
        X_MW = _placed(R_MW, mean([pose.p for _, pose in poses]), ZERO)
        heading = heading_of(R_AB) if attitudes else None
        return Latch(poses[-1].stamp, X_MW, R_MW @ R_WB, heading, error)

    def _imu_error(self, name: str, R: Rotation, poses: Sequence[StampedPose]) -> float | None:
        """The angle between an IMU's mean force and the attitude's up."""
        for imu in self._sensors.imus:
            end = imu.track.at(poses[-1].stamp) if imu.spec.name == name else None
            average = end and imu.track.average(max(poses[0].stamp, end.run), end)
            if average and len(poses) > 1 and norm(average.force) > G / 20:
                return angle_between(imu.spec.X_BI.R.apply(average.force), R.inverse().apply(UP))
        return None


def _attitude_problem(R_AB: Rotation, attitudes: Sequence[Rotation]) -> str:
    if abs(R_AB.rpy()[1]) > MAX_PITCH:
        return "the nose is vertical, so there is no heading; set it level"
    if R_AB.tilt() > MAX_TILT:
        return "the aircraft is upside down, or attitude.convention is wrong"
    levels = [R.without_yaw() for R in attitudes]
    if attitudes and (sway(levels) > MAX_SWAY or sway(attitudes) > MAX_HEADING_SWAY):
        return "the odometry is still, but the autopilot's attitude is not"
    return ""


def _placed(R_MW: Rotation, p_WB: Vector, p_MB: Vector) -> Pose:
    """The `X_MW` with this rotation that puts the aircraft at `p_MB`."""
    return Pose(p_MB, R_MW) @ Pose(scale(p_WB, -1.0))
