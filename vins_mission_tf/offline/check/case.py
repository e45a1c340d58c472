"""One reading of the user's set-up, and where the recording contradicts it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...geometry import Array, Pose, Rotation
from ...geometry.conventions import R_ENU_NED, R_FLU_FRD, R_FLU_OPTICAL
from ...geometry.vector import UP, angle_between, vector
from ...settings import Rig, Settings
from ...settings.calibration import Calibration
from ...settings.rig import X_LINK_C
from .. import quaternions as quat
from .evidence import MIN_SPANS, Evidence
from .fit import Fit, fine_offset

MAX_MOUNT_ERROR = math.radians(3)
# Raw IMUs are not calibrated as well as the mount must be.
MAX_IMU_ERROR = math.radians(8)

Repair = Callable[[Array], Array]
"""Undoes a publisher's mistake in rows of quaternions."""


def _same(q: Array) -> Array:
    return q


def mount_angles(R_mount: Rotation) -> tuple[float, ...]:
    return tuple(round(angle, 2) + 0.0 for angle in R_mount.rpy_deg())


@dataclass(frozen=True)
class Case:
    """The user's settings with `changes`, and the data with a publisher's mistakes repaired."""

    evidence: Evidence
    original: Settings
    calibration: Calibration
    changes: Mapping[str, object] = field(default_factory=dict)
    repair_odometry: Repair = _same
    repair_attitude: Repair = _same

    def changed(self, changes: Mapping[str, object]) -> "Case":
        return replace(self, changes={**self.changes, **changes})

    @cached_property
    def settings(self) -> Settings:
        return self.original.changed(self.changes)

    @cached_property
    def rig(self) -> Rig:
        return Rig.from_settings(self.settings, self.calibration)

    @cached_property
    def X_BC(self) -> Pose | None:
        """What the file's mount says, in optical axes, also where it places no camera."""
        if self.rig.X_BC or self.rig.pose_of == "aircraft":
            return self.rig.X_BC
        return self.rig.X_SB.inverse() @ X_LINK_C

    @property
    def repaired(self) -> bool:
        return (self.repair_odometry, self.repair_attitude) != (_same, _same)

    def R_AB(self, offset: float) -> tuple[Array, Array]:
        start, end = map(self.repair_attitude, self.evidence.R_AB(offset))
        # The series was read in the other convention. The conversion is its own inverse.
        if "attitude.convention" in self.changes:
            start, end = (quat.product(R_ENU_NED, q, R_FLU_FRD) for q in (start, end))
        return start, end

    @cached_property
    def _attitudes(self) -> tuple[Array, Array]:
        return self.R_AB(self.evidence.offset)

    @cached_property
    def _turns_B(self) -> Array:
        return quat.increments(*self._attitudes)

    @cached_property
    def odometry(self) -> Fit:
        """Its `R` is `R_BS`."""
        return Fit.of(
            quat.increments(*map(self.repair_odometry, self.evidence.R_WS)), self._turns_B
        )

    @cached_property
    def imus(self) -> dict[str, Rotation]:
        """`R_BI` as the settings have it, for the IMUs that are on and were recorded."""
        claimed = {}
        if self.settings.flight_imu.topic:
            claimed["flight_imu"] = R_FLU_FRD if "flight_imu.axes" in self.changes else Rotation()
        if self.rig.X_BI:
            claimed["camera_imu"] = self.rig.X_BI.R
        return {name: R for name, R in claimed.items() if self.has_recorded(name)}

    def has_recorded(self, imu: str) -> bool:
        return imu in self.evidence.imus and len(self.evidence.imus[imu].turns) >= MIN_SPANS

    def timing(self) -> tuple[float, float] | None:
        """The odometry's time offset and its uncertainty, if the motion shows them."""
        return fine_offset(
            self.odometry.a, lambda o: quat.increments(*self.R_AB(o)), self.evidence.offset
        )

    def gyro(self, name: str) -> Fit:
        """Its `R` is `R_BI`. Taking out the means takes out the gyro's bias."""
        covered, turns_I, _ = self.evidence.imus[name]
        turns_B = self._turns_B[covered]
        return Fit.of(turns_I - turns_I.mean(axis=0), turns_B - turns_B.mean(axis=0))

    def _gravity_error(self, name: str) -> float:
        """Taken in the world's axes, because only there do the accelerations cancel in the mean."""
        covered, _, force_I = self.evidence.imus[name]
        R_AI = quat.product(self._attitudes[0][covered], self.imus[name])
        return angle_between(vector(quat.apply(R_AI, force_I).mean(axis=0)), UP)

    @cached_property
    def world_tilt(self) -> float:
        return self.world_tilt_with(self.rig.X_SB.R)

    def world_tilt_with(self, R_SB: Rotation) -> float:
        R_WB = quat.product(self.repair_odometry(self.evidence.R_WS[0]), R_SB)
        up_A = quat.apply(quat.product(self._attitudes[0], quat.inverse(R_WB)), np.array([UP]))
        return float(np.median(np.arccos(np.clip(up_A[:, 2], -1, 1))))

    @cached_property
    def mount(self) -> tuple[Rotation, float] | None:
        """`camera_link` in `base_link` as the recording shows it, with its uncertainty."""
        if self.rig.pose_of != "aircraft" and self.X_BC:
            fit, R_SC = self.odometry, self.rig.X_SB.R @ self.X_BC.R
        elif "camera_imu" in self.imus:
            fit, R_SC = self.gyro("camera_imu"), Rotation()
        else:
            return None
        return None if fit.sigma is None else (fit.R @ R_SC @ R_FLU_OPTICAL.inverse(), fit.sigma)

    @cached_property
    def symptoms(self) -> list[str]:
        """Each way in which a sensor disagrees with the attitude."""
        found = []
        if self.odometry.contradicts(self.rig.X_SB.R.inverse(), MAX_MOUNT_ERROR):
            found.append("the odometry does not turn as the attitude does")
        limit = math.radians(self.settings.latch.max_mount_error_deg)
        if self.rig.gravity_aligned and self.world_tilt > limit:
            found.append(f"VINS's world comes out {math.degrees(self.world_tilt):.0f}° off level")
        for name, R_BI in self.imus.items():
            if self.gyro(name).contradicts(R_BI, MAX_IMU_ERROR):
                found.append(f"the {name}'s gyro does not turn as the attitude does")
            if (error := self._gravity_error(name)) > MAX_IMU_ERROR:
                found.append(f"the {name} reads gravity {math.degrees(error):.0f}° off")
        return found
