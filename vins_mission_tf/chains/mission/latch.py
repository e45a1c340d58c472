"""When a mission frame may be made."""

import math
from collections.abc import Sequence

from ...geometry import Pose
from ...ports import StampedInput
from ...samples import SECOND, Odometry, StampedPose
from ...settings import Rig, Settings
from ..history import MAX_ATTITUDE_GAP
from ..sensing.activity import Activity, Stillness
from ..sensing.rest import MAX_SWAY, haste, sway, thinned
from ..sensing.sensors import UNRELATED, Sensors, clock_problem
from .levelling import Latch, Levelling
from .obstacles import COLLECTING, Cause, Obstacle

# A resting place is new beyond these.
NEW_PLACE, NEW_HEADING = 0.05, math.radians(2)  # m, rad

_ATTITUDE_BEHIND = Obstacle(Cause.COLLECTING, "waiting for the attitude to catch up")
_FROZEN = Obstacle(
    Cause.FROZEN, "frozen: the odometry repeats one pose while the IMU shakes; restart VINS"
)
_WAS_FLYING = Obstacle(
    Cause.WAS_FLYING, "the aircraft may still be flying; land it, or call mission/relatch"
)


class Latcher:
    def __init__(
        self,
        settings: Settings,
        rig: Rig,
        sensors: Sensors,
        odometry: StampedInput[Odometry],
        activity: Activity,
    ) -> None:
        self._trigger, self._sensors, self._odometry = settings.latch.trigger, sensors, odometry
        self._levelling = Levelling(settings, rig, sensors)
        self._activity, self.window = activity, activity.window
        self.ever_armed = self.requested = False
        self.was_flying = False
        """Whether an earlier process may have left the aircraft in the air."""
        self._in_motion_allowed = self._latched = self._provisional = False

    def request(self, now: int, has_pose: bool) -> tuple[bool, str]:
        armed = self._sensors.arming.armed(now)
        if armed and has_pose:
            return False, "refused: the aircraft is armed, and has a pose"
        self.requested = True
        # With this trigger, a call on the ground has always meant the next rest.
        maybe_flying = armed is None and (
            self._latched or self.was_flying or self._trigger != "service"
        )
        self._in_motion_allowed = not has_pose and bool(armed or maybe_flying)
        if self._in_motion_allowed:
            return True, "will latch as soon as the odometry has proved itself"
        return True, "will latch at the next rest"

    def watch_arming(self, now: int, has_pose: bool) -> None:
        armed = bool(self._sensors.arming.armed(now))
        if armed:
            self.ever_armed, self._provisional = True, False
        # A request must not wait for the landing, or for a later loss.
        if (armed and not self._in_motion_allowed) or (has_pose and self._in_motion_allowed):
            self.requested = self._in_motion_allowed = False

    def done(self, now: int) -> None:
        """A frame made while disarmed and moving gives way to the next real rest."""
        self._provisional = not self._activity.resting and self._sensors.arming.armed(now) is False
        self.requested = self._in_motion_allowed = self.was_flying = False
        self._latched = True

    def recall_flight(self) -> None:
        self.was_flying = True

    def resume(self, ever_armed: bool) -> None:
        """An earlier process's frame carries on."""
        self.ever_armed |= ever_armed
        self._latched, self.was_flying = True, False

    def start_over(self) -> None:
        self.ever_armed = False
        self.window.poses.clear()

    def _unrest(self) -> Obstacle:
        activity, port = self._activity, self._odometry
        if activity.stillness is Stillness.MOVING:
            return Obstacle(Cause.MOVING, f"the aircraft is not at rest: it {activity.motion}")
        if activity.stillness is Stillness.FROZEN:
            return _FROZEN
        if self.window.too_slow(port.period):
            detail = f"{port.topic} comes at {SECOND / port.period:.1f} Hz; it needs 5 Hz or more"
            return Obstacle(Cause.LOW_RATE, detail)
        return COLLECTING

    def wants_new(self, X_HB: Pose, now: int) -> bool:
        """Whether a healthy frame should give way to a new one. H is where it was latched."""
        if self.requested:
            return True
        if not (self._activity.resting and self._sensors.arming.armed(now) is False):
            return False
        moved = math.hypot(*X_HB.p) > NEW_PLACE or abs(X_HB.R.yaw()) > NEW_HEADING
        return self._provisional or (moved and self._trigger == "auto" and not self.ever_armed)

    def measure(self, unproven: Obstacle | None, now: int) -> Latch | Obstacle:
        """The frame that could be made now. `unproven` is why the odometry is not followed."""
        if obstacle := self._missing_attitude(now):
            return obstacle
        port = self._sensors.attitude
        poses = self.window.ending_at(port.stamp if port.topic else self.window.newest)
        if self._activity.resting:
            if not poses or self.window.motion(poses):
                return _ATTITUDE_BEHIND
            latch = self._levelling.measure(thinned(poses), at_rest=True)
            return unproven if unproven and isinstance(latch, Latch) else latch
        moving, disarmed = (
            self._activity.stillness is Stillness.MOVING,
            self._sensors.arming.armed(now) is False,
        )
        if self._anywhere and self._unrest().cause in (Cause.MOVING, Cause.COLLECTING):
            return unproven or self.instant()
        if moving and disarmed and poses:
            latch = self._measure_rocking(thinned(poses), now)
        else:
            latch = _WAS_FLYING if moving and self.was_flying else self._unrest()
        if isinstance(latch, Latch):
            return unproven or latch
        # A wrong mount also looks like a runaway, and a runaway also looks like motion.
        failed = unproven and unproven.cause is not Cause.UNPROVEN
        return unproven if unproven and failed and latch.cause is not Cause.MOUNT else latch

    def _measure_rocking(self, poses: Sequence[StampedPose], now: int) -> Latch | Obstacle:
        """A disarmed aircraft cannot be hovering, so it need not be still."""
        if too_fast := haste(poses):
            return Obstacle(Cause.MOVING, f"the aircraft is not at rest: it {too_fast}")
        rocks = sway([pose.R for _, pose in poses]) > MAX_SWAY
        if not rocks and self._sensors.still_since(poses[0].stamp, now):
            # No other sensor feels this motion, so it may be the odometry's drift.
            return self._unrest()
        return self._levelling.measure(poses, at_rest=False)

    def instant(self) -> Latch | Obstacle:
        """From the newest pose that the attitude covers."""
        port, poses = self._sensors.attitude, self.window.poses
        pose = poses.before(port.stamp) if port.topic else poses.last
        if pose is None or poses.last is None or poses.last.stamp - pose.stamp > MAX_ATTITUDE_GAP:
            return _ATTITUDE_BEHIND
        return self._levelling.measure([pose], at_rest=False)

    def forbidden(self, lost: bool, now: int) -> Obstacle | None:
        """Why a frame that could be made must not be."""
        if self._anywhere:
            return None
        arming = self._sensors.arming
        port, armed = arming.input, arming.armed(now)
        if armed:
            return Obstacle(Cause.ARMED, "the aircraft is armed; disarm, or call mission/relatch")
        if armed is None and arming.expected:
            reason = port.silence(now) if not port.heard_within(SECOND, now) else "not connected"
            return Obstacle(Cause.ARMING_UNKNOWN, f"not known to be disarmed: {reason}")
        if armed is None and self.was_flying and not self._activity.on_ground(now):
            return _WAS_FLYING
        automatic = armed is False if lost else self._trigger == "auto"
        if not (self.requested or automatic or self._provisional):
            return Obstacle(Cause.NOT_REQUESTED, "at rest; call mission/relatch")
        return None

    @property
    def _anywhere(self) -> bool:
        return self._in_motion_allowed or self._trigger == "at_once"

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
