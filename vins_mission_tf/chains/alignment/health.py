"""Puts the position chain's condition into words."""

from dataclasses import dataclass, field

from ...ports import StampedInput
from ...samples import SECOND, Level, Odometry, Status
from ..inertial import MAX_GAP
from .attitude_watch import AttitudeWatch
from .imus import Imus
from .latch import Obstacle
from .lateness import Lateness
from .origin import Origin
from .source_twist import SourceTwist
from .state import Machine, State

AWAY_FROM_ORIGIN = 0.3
# The share of the limit at which lateness is worth a warning.
EARLY_WARNING = 0.5
# Odometry that ends this long before its recording, in motion, has failed.
FINAL_SILENCE = 2 * SECOND


@dataclass
class Health:
    """Reads the chain's parts. The chain keeps the fields with defaults up to date."""

    machine: Machine
    odometry: StampedInput[Odometry]
    origin: Origin
    imus: Imus
    lateness: Lateness
    twist: SourceTwist

    attitude: AttitudeWatch = field(default_factory=AttitudeWatch)
    distance: float = 0.0
    latches: int = 0
    resets: int = 0
    first_failure: str = ""
    _obstacle: Obstacle | None = None
    _worst_obstacle: Obstacle | None = None

    def latched(self) -> None:
        self.attitude, self.distance, self._obstacle = AttitudeWatch(), 0.0, None
        self.latches += 1

    def blocked_by(self, obstacle: Obstacle) -> bool:
        """Whether its cause is news."""
        last, self._obstacle = self._obstacle, obstacle
        if obstacle.level is Level.ERROR:
            self._worst_obstacle = obstacle
        return last is None or last.cause != obstacle.cause

    def staleness(self, now: int) -> str:
        if self.odometry.heard_within(SECOND // 5, now):
            return "the odometry does not fit the aircraft's motion"
        return self.odometry.silence(now)

    def warnings(self, now: int) -> dict[str, str]:
        """What is amiss while the pose carries on, by cause."""
        sources = self.imus.sources
        warnings = {"late": self.lateness.problem(EARLY_WARNING), "attitude": self.attitude.warning}
        if self.origin.resting and self.distance > AWAY_FROM_ORIGIN:
            warnings["away"] = (
                f"resting {self.distance:.2f} m away from the origin; "
                "call mission/relatch if this is the take-off point"
            )
        if not self.twist.agrees:
            warnings["twist"] = "velocity is derived: the twist does not fit; check vins.twist_in"
        for port in self.lateness.prompt_inputs:
            if port.accepted and not port.heard_within(SECOND, now):
                warnings[port.name] = port.silence(now)
        warnings |= {source.spec.name: source.problem for source in sources}
        if sources and not self.imus.active:
            topics = " or ".join(source.spec.topic for source in sources)
            warnings["imu"] = f"no usable IMU on {topics}: no fast odometry, and fewer guards"
        elif (imu := self.imus.active) and (lag := self.lateness.lag_of(imu.input)) > MAX_GAP:
            warnings["imu"] = (
                f"{imu.spec.topic} trails the odometry by {lag:.2f} s: no fast odometry, and "
                "fewer guards; check its link and vins.time_offset"
            )
        return {cause: text for cause, text in warnings.items() if text}

    def _waiting_for(self, now: int) -> Obstacle:
        if self._obstacle and self.odometry.heard_within(SECOND, now):
            return self._obstacle
        return Obstacle("odometry", self.odometry.silence(now))

    def status(self, now: int) -> Status:
        state, reason, level = self.machine.state, self.machine.reason, Level.ERROR
        _, waiting_for, waiting_level = self._waiting_for(now)
        if state is State.READY:
            warnings = list(self.warnings(now).values())
            if self.origin.requested:
                warnings.append("will latch anew at the next rest")
            level = Level.WARN if warnings else Level.OK
            reason = "; ".join(warnings) or "latched, and no fault seen"
        elif state is State.WAITING:
            reason, level = waiting_for, waiting_level
        elif state is State.LOST:
            reason += f". To recover, rest and call mission/relatch ({waiting_for})"
        elif state is State.LATE:
            reason = self.lateness.problem(EARLY_WARNING)
        values = {"state": state.value, "latches": self.latches, "resets": self.resets}
        return Status(level, f"{state.value}: {reason}", values)

    def shortfall(self, now: int) -> str:
        if not self.latches:
            return f"no latch: {(self._worst_obstacle or self._waiting_for(now)).detail}"
        silent = self.machine.state is State.STALE and now - self.machine.since > FINAL_SILENCE
        if silent and not self.origin.resting:
            return self.first_failure or self.staleness(now)
        return self.first_failure
