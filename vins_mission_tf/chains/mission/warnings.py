"""What is amiss, but does not stop the pose."""

import math
from typing import Any

from ...geometry.conventions import heads_north
from ...ports import StampedInput
from ...samples import SECOND
from ...settings.mission import OriginAxes
from ..chain import QUIET_TIME
from ..estimator import Estimator
from ..sensing import MAX_GAP
from ..sensing.activity import Activity
from ..sensing.odometry import OdometrySource
from ..sensing.sensors import Sensors
from .frames import Frames
from .levelling import Latch

# Further than this from the origin, a resting aircraft has probably been carried to its pad.
AWAY_FROM_ORIGIN = 0.3  # m


class Warnings:
    """Of the inputs and of the frame. Reads the chain's parts, and changes none."""

    def __init__(
        self,
        source: OdometrySource,
        sensors: Sensors,
        activity: Activity,
        estimator: Estimator,
        frames: Frames,
    ) -> None:
        self._odometry, self._lateness, self._sensors = source.input, source.lateness, sensors
        self._activity, self._estimator, self._frames = activity, estimator, frames
        self._north = ""

    def note_latch(self, latch: Latch, axes: OriginAxes) -> None:
        """An aircraft that is carried keeps a false north, so the warning outlasts the latch."""
        if axes != "nose" and latch.heading is not None and heads_north(latch.heading):
            self._north = (
                f"origin.axes is {axes}, but the autopilot heads exactly north, as it does without "
                "a compass; if it has none, use origin.yaw_deg"
            )

    def current(self, now: int) -> dict[str, str]:
        """By cause. Some may be empty."""
        return self._of_inputs(now) | {"north": self._north, "away": self._of_place(now)}

    def _of_inputs(self, now: int) -> dict[str, str]:
        sensors = self._sensors
        warnings = {"late": self._lateness.warning()}
        for port in sensors.prompt_inputs:
            if port.accepted and not port.heard_within(SECOND, now):
                warnings[port.name] = port.silence(now)
        for witness in (sensors.barometer.input, sensors.gnss.fixes):
            if witness.topic and not (witness.optional or witness.heard_within(3 * SECOND, now)):
                warnings[witness.name] = witness.silence(now)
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
        return warnings | self._of_clocks(now)

    def _of_clocks(self, now: int) -> dict[str, str]:
        ports: list[StampedInput[Any]] = [self._odometry, *self._sensors.prompt_inputs]
        steps = {f"the clock of {port.topic}": port.clock.last_step for port in ports}
        steps["the computer's clock"] = self._sensors.clock.last_step
        steady = now + self._sensors.clock.offset
        return {
            whose: f"{whose} stepped by {step.size / SECOND:+.2f} s; the step is taken out"
            for whose, step in steps.items()
            if step and steady - step.time < QUIET_TIME
        }

    def _of_place(self, now: int) -> str:
        choice, X_MO = self._estimator.choice, self._frames.X_MO
        # A steady hover can pass for rest.
        if not (choice and X_MO and self._activity.resting) or self._sensors.arming.armed(now):
            return ""
        distance = math.dist(X_MO.apply(choice.X_OB.p), self._frames.mission.X_MH.p)
        if distance <= AWAY_FROM_ORIGIN:
            return ""
        return (
            f"resting {distance:.2f} m away from the origin; "
            "call mission/relatch if this is the take-off point"
        )
