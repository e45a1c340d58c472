"""Puts the position chain's condition into words."""

from typing import Any

from ...ports import StampedInput
from ...samples import SECOND, EventKind, Level, Odometry, Status
from ..chain import QUIET_TIME
from ..inertial import MAX_GAP
from ..sensors import Sensors
from .latch import Latcher
from .lateness import Lateness
from .monitor import Monitor
from .obstacles import Cause, Obstacle
from .state import Machine, State

# Further than this from the origin, a resting aircraft has probably been carried to its pad.
AWAY_FROM_ORIGIN = 0.3  # m
# A monitor that would pass the usual runaway is nearly blind.
BLIND_RUNAWAY = 2.0  # m/s²
MAX_SCALE_ERROR = 0.1
# An outage in a recording is a failure once it has lasted this long.
LONG_OUTAGE = 2 * SECOND

# The obstacles that will not mend by waiting.
FAULTS = {
    Cause.MOUNT: EventKind.MOUNT,
    Cause.CLOCKS: EventKind.CLOCKS,
    Cause.LATE: EventKind.LATE,
    Cause.FROZEN: EventKind.FROZEN,
    Cause.RUNAWAY: EventKind.RUNAWAY,
}


class Health:
    """Reads the chain's parts, and changes none."""

    def __init__(
        self,
        machine: Machine,
        odometry: StampedInput[Odometry],
        sensors: Sensors,
        latcher: Latcher,
        lateness: Lateness,
    ) -> None:
        self._machine, self._odometry, self._sensors = machine, odometry, sensors
        self._latcher, self._lateness = latcher, lateness
        self._obstacle: Obstacle | None = None
        self._worst_obstacle: Obstacle | None = None
        self._first_failure = ""

    def blocked_by(self, obstacle: Obstacle | None) -> None:
        self._obstacle = obstacle
        if obstacle and obstacle.cause in FAULTS:
            self._worst_obstacle = obstacle

    def waiting_for(self, now: int) -> Obstacle:
        if self._obstacle and self._odometry.heard_within(SECOND + int(self._odometry.period), now):
            return self._obstacle
        detail = self._odometry.silence(now)
        if not (self._odometry.accepted or self._odometry.trouble):
            detail += ". Monocular VINS and OpenVINS send nothing until the aircraft has been moved"
        return Obstacle(Cause.NO_ODOMETRY, detail)

    def staleness(self, now: int) -> str:
        if self._odometry.heard_within(SECOND // 5, now):
            return "the odometry does not fit the aircraft's motion"
        return self._odometry.silence(now)

    def note_failure(self, now: int) -> None:
        machine = self._machine
        lasting = machine.state is State.DOUBTED and now - machine.since > LONG_OUTAGE
        if not self._first_failure and (lasting or machine.state in (State.LOST, State.LATE)):
            self._first_failure = f"{machine.kind}: {machine.reason}"

    def input_warnings(self, now: int) -> dict[str, str]:
        """What is amiss with the inputs, by cause."""
        sensors = self._sensors
        warnings = {"late": self._lateness.warning()}
        for port in sensors.prompt_inputs:
            if port.accepted and not port.heard_within(SECOND, now):
                warnings[port.name] = port.silence(now)
        for imu in sensors.imus:
            warnings[imu.spec.name] = imu.problem.text if imu.problem else imu.too_slow()
            if imu.works(now) and (lag := self._lateness.lag_of(imu.input)) > MAX_GAP // 2:
                warnings[imu.spec.name] = (
                    f"{imu.spec.topic} trails the odometry by {lag / SECOND:.2f} s, so faults are "
                    "seen late; check its link and vins.time_offset"
                )
        if sensors.imus and not any(imu.works(now) for imu in sensors.imus):
            topics = " or ".join(imu.spec.topic for imu in sensors.imus)
            warnings["imu"] = f"no usable IMU on {topics}: no fast odometry, and a blind monitor"
        return warnings | self._clock_warnings(now)

    def _clock_warnings(self, now: int) -> dict[str, str]:
        ports: list[StampedInput[Any]] = [self._odometry, *self._sensors.prompt_inputs]
        steps = {f"the clock of {port.topic}": port.clock.last_step for port in ports}
        steps["the computer's clock"] = self._sensors.clock.last_step
        steady = now + self._sensors.clock.offset
        return {
            whose: f"{whose} stepped by {step.size / SECOND:+.2f} s; the step is taken out"
            for whose, step in steps.items()
            if step and steady - step.time < QUIET_TIME
        }

    def monitor_warnings(self, monitor: Monitor, distance: float, now: int) -> dict[str, str]:
        """What is amiss while the pose carries on. `distance` is from the origin."""
        warnings, topic = {}, self._odometry.topic
        # A steady hover can pass for rest.
        landed = self._latcher.resting and not self._sensors.arming.armed(now)
        if landed and distance > AWAY_FROM_ORIGIN:
            warnings["away"] = (
                f"resting {distance:.2f} m away from the origin; "
                "call mission/relatch if this is the take-off point"
            )
        if self._odometry.publishers > 1 or monitor.stamp - monitor.second_source < QUIET_TIME:
            warnings["publishers"] = f"two publishers seem to share {topic}; stop one of them"
        for imu, stamp in monitor.bank.outvoted.items():
            if monitor.stamp - stamp < QUIET_TIME:
                warnings[f"{imu.spec.name} outvoted"] = (
                    f"{imu.spec.topic} is outvoted: the odometry and the other IMU agree against it"
                )
        if (best := monitor.bank.most_certain()).least_scale_error() > MAX_SCALE_ERROR:
            warnings["scale"] = f"the odometry's scale is {best.scale:.2f}; check its calibration"
        judged = any(imu.works(now) for imu in self._sensors.imus)
        if judged and (size := self.smallest_runaway(monitor) or 0.0) > BLIND_RUNAWAY:
            warnings["blind"] = (
                f"the monitor is nearly blind: a runaway under {size:.1f} m/s² would pass; "
                "check the IMU's link and vibration"
            )
        return warnings

    @staticmethod
    def smallest_runaway(monitor: Monitor) -> float | None:
        """None until the monitor has followed the odometry for long enough to be sharp."""
        settled = not monitor.doubt and monitor.stamp - monitor.followed_since > QUIET_TIME // 2
        return monitor.bank.smallest_runaway() if settled else None

    def status(self, warnings: list[str], values: dict[str, object], now: int) -> Status:
        state, reason, level = self._machine.state, self._machine.reason, Level.ERROR
        cause, waiting_for = self.waiting_for(now)
        if state is State.READY:
            if self._latcher.requested:
                warnings = [*warnings, "will latch anew at the next rest"]
            level = Level.WARN if warnings else Level.OK
            reason = "; ".join(warnings) or "latched, and no fault seen"
        elif state is State.WAITING:
            reason, level = waiting_for, Level.ERROR if cause in FAULTS else Level.WARN
        elif state is State.LOST:
            reason += f". To go on in a new frame, call mission/relatch ({waiting_for})"
        elif state is State.DOUBTED:
            reason = f"{self._machine.kind}: {reason}"
        elif state is State.LATE:
            reason = self._lateness.problem() or reason
        return Status(level, f"{state.value}: {reason}", {"state": state.value, **values})

    def shortfall(self, latched: bool, now: int) -> str:
        if not latched:
            return f"no latch: {(self._worst_obstacle or self.waiting_for(now)).detail}"
        machine = self._machine
        silent = machine.state is State.STALE and now - machine.since > LONG_OUTAGE
        if silent and not self._latcher.resting:
            return self._first_failure or self.staleness(now)
        if machine.state is State.DOUBTED:
            return self._first_failure or f"{machine.kind}: {machine.reason}"
        return self._first_failure
