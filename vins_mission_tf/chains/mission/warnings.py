"""What is amiss, but does not stop the pose."""

import math
from collections.abc import Callable
from typing import Any

from ...geometry import Pose
from ...geometry.conventions import heads_north
from ...ports import StampedInput
from ...samples import SECOND, Odometry
from ...settings.mission import OriginAxes
from ..chain import QUIET_TIME
from ..estimator import Monitor
from ..sensing import MAX_GAP
from ..sensing.lateness import Lateness
from ..sensing.sensors import Sensors
from .frames import Frames
from .latch import Latcher
from .levelling import Latch

# Further than this from the origin, a resting aircraft has probably been carried to its pad.
AWAY_FROM_ORIGIN = 0.3  # m
# A monitor that would pass the usual runaway is nearly blind.
BLIND_RUNAWAY = 2.0  # m/s²
MAX_SCALE_ERROR = 0.1


def smallest_runaway(monitor: Monitor) -> float | None:
    """In m/s². None until the monitor has followed the odometry for long enough to settle."""
    settled = not monitor.doubt and monitor.stamp - monitor.followed_since > QUIET_TIME // 2
    return monitor.bank.smallest_runaway() if settled else None


class Warnings:
    """Reads the chain's parts, and changes none. `others` gives the parts' own warnings."""

    def __init__(
        self,
        odometry: StampedInput[Odometry],
        sensors: Sensors,
        latcher: Latcher,
        lateness: Lateness,
        frames: Frames,
        others: Callable[[int], dict[str, str]],
    ) -> None:
        self._odometry, self._sensors, self._latcher = odometry, sensors, latcher
        self._lateness, self._frames, self._others = lateness, frames, others
        self._north = ""

    def note_latch(self, latch: Latch, axes: OriginAxes) -> None:
        """An aircraft that is carried keeps a false north, so the warning outlasts the latch."""
        if axes != "nose" and latch.heading is not None and heads_north(latch.heading):
            self._north = (
                f"origin.axes is {axes}, but the autopilot heads exactly north, as it does without "
                "a compass; if it has none, use origin.yaw_deg"
            )

    def current(self, monitor: Monitor | None, now: int) -> dict[str, str]:
        """By cause."""
        warnings = self._of_inputs(now) | self._others(now) | {"north": self._north}
        if monitor and self._frames.X_MO and not monitor.doubt:
            warnings |= self._of_monitor(monitor, self._frames.X_MO, now)
        return {cause: text for cause, text in warnings.items() if text}

    def _of_inputs(self, now: int) -> dict[str, str]:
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

    def _of_monitor(self, monitor: Monitor, X_MO: Pose, now: int) -> dict[str, str]:
        distance = math.dist(X_MO.apply(monitor.motion.X.p), self._frames.mission.X_MH.p)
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
        if judged and (size := smallest_runaway(monitor) or 0.0) > BLIND_RUNAWAY:
            warnings["blind"] = (
                f"the monitor is nearly blind: a runaway under {size:.1f} m/s² would pass; "
                "check the IMU's link and vibration"
            )
        return warnings
