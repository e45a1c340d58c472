"""One hypothesis about the user's set-up, and where the recording contradicts it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...chains.sensing.trust import MAX_FORCE_ERROR_AT_REST
from ...geometry import Array, Rotation
from ...geometry.conventions import R_ENU_NED, R_FLU_FRD, G
from ...geometry.vector import UP, angle_between, vector
from ...settings import Rig, Settings
from ...settings.calibration import Calibration
from ...settings.rig import imu_in_link
from ...settings.sources import PoseOf
from .. import quaternions as quat
from .evidence import MIN_SPANS, Evidence
from .fit import Fit, fine_offset
from .series import Source

MAX_MOUNT_ERROR = math.radians(3)
# The tilt at which the nodes refuse an IMU, in radians.
MAX_IMU_ERROR = MAX_FORCE_ERROR_AT_REST / G

Repair = Callable[[Array], Array]
"""Undoes a publisher's mistake in rows of quaternions."""


def _same(q: Array) -> Array:
    return q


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

    @property
    def repaired(self) -> bool:
        return (self.repair_odometry, self.repair_attitude) != (_same, _same)

    def R_AB(self, offset_s: float) -> tuple[Array, Array]:
        """The attitude at the start and at the end of each span."""
        start, end = map(self.repair_attitude, self.evidence.R_AB(offset_s))
        # The series was read in the other convention. The conversion is its own inverse.
        if "attitude.convention" in self.changes:
            start, end = (quat.product(R_ENU_NED, q, R_FLU_FRD) for q in (start, end))
        return start, end

    @cached_property
    def _attitudes(self) -> tuple[Array, Array]:
        return self.R_AB(self.evidence.offset_s)

    @cached_property
    def _turns_B(self) -> Array:
        return quat.increments(*self._attitudes)

    @cached_property
    def odometry(self) -> Fit:
        """The odometry's turns against the attitude's. Its `R` is `R_BS`."""
        return Fit.of(
            quat.increments(*map(self.repair_odometry, self.evidence.R_WS)), self._turns_B
        )

    @cached_property
    def imus(self) -> dict[Source, Rotation]:
        """`R_BI` as the settings have it, for the IMUs that are on and were recorded."""
        stated = {}
        if self.settings.flight_imu.topic:
            flipped = "flight_imu.axes" in self.changes
            stated[Source.FLIGHT_IMU] = R_FLU_FRD if flipped else Rotation()
        if self.rig.X_BI:
            stated[Source.CAMERA_IMU] = self.rig.X_BI.R
        return {imu: R for imu, R in stated.items() if self._has_recorded(imu)}

    def _has_recorded(self, imu: Source) -> bool:
        return imu in self.evidence.imus and len(self.evidence.imus[imu].turns) >= MIN_SPANS

    def timing(self) -> tuple[float, float] | None:
        """The odometry's time offset and its uncertainty in seconds, if the motion shows them."""
        return fine_offset(
            self.odometry.a, lambda o: quat.increments(*self.R_AB(o)), self.evidence.offset_s
        )

    def gyro(self, imu: Source) -> Fit:
        """Its `R` is `R_BI`. Subtracting the means removes the gyro's bias."""
        covered, turns_I, _ = self.evidence.imus[imu]
        turns_B = self._turns_B[covered]
        return Fit.of(turns_I - turns_I.mean(axis=0), turns_B - turns_B.mean(axis=0))

    @cached_property
    def camera_imu_axes(self) -> Rotation | None:
        """`R_BI` as its gyro shows it, whatever the settings say; None if it does not show."""
        gyro = self.gyro(Source.CAMERA_IMU) if self._has_recorded(Source.CAMERA_IMU) else None
        return gyro.R if gyro and gyro.sigma is not None else None

    def _gravity_error(self, imu: Source) -> float:
        """Taken in the world's axes, because only there do the accelerations cancel in the mean."""
        covered, _, force_I = self.evidence.imus[imu]
        R_AI = quat.product(self._attitudes[0][covered], self.imus[imu])
        return angle_between(vector(quat.apply(R_AI, force_I).mean(axis=0)), UP)

    @cached_property
    def world_tilt(self) -> float:
        """How far the odometry's world is from level, in radians."""
        return self.world_tilt_with(self.rig.X_SB.R)

    def world_tilt_with(self, R_SB: Rotation) -> float:
        R_WB = quat.product(self.repair_odometry(self.evidence.R_WS[0]), R_SB)
        up_A = quat.apply(quat.product(self._attitudes[0], quat.inverse(R_WB)), np.array([UP]))
        return float(np.median(np.arccos(np.clip(up_A[:, 2], -1, 1))))

    @cached_property
    def mount(self) -> tuple[Rotation, float] | None:
        """`R_B_LINK` as the recording shows it, with its uncertainty."""
        if self.rig.pose_of is not PoseOf.AIRCRAFT and self.rig.X_B_LINK:
            fit, to_link = self.odometry, self.rig.X_SB.R @ self.rig.X_B_LINK.R
        elif Source.CAMERA_IMU in self.imus:
            fit, to_link = self.gyro(Source.CAMERA_IMU), imu_in_link(self.settings).R.inverse()
        else:
            return None
        return None if fit.sigma is None else (fit.R @ to_link, fit.sigma)

    @cached_property
    def symptoms(self) -> list[str]:
        """Each way in which a sensor disagrees with the attitude."""
        found = []
        if self.odometry.contradicts(self.rig.X_SB.R.inverse(), MAX_MOUNT_ERROR):
            found.append("the odometry does not turn as the attitude does")
        limit = math.radians(self.settings.latch.max_mount_error_deg)
        if self.rig.gravity_aligned and self.world_tilt > limit:
            found.append(f"the odometry's world is {math.degrees(self.world_tilt):.0f}° off level")
        for imu, R_BI in self.imus.items():
            if self.gyro(imu).contradicts(R_BI, MAX_IMU_ERROR):
                found.append(f"the {imu.value}'s gyro does not turn as the attitude does")
            if (error := self._gravity_error(imu)) > MAX_IMU_ERROR:
                found.append(f"the {imu.value} reads gravity {math.degrees(error):.0f}° off")
        return found
