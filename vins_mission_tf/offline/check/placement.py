"""`mount.xyz` and the odometry's scale: what the recording shows, against what the file says.

The aircraft's origin is the flight controller's IMU, as it is for the autopilot.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...geometry import Array, Rotation, Vector
from ...geometry.vector import ZERO
from ...settings.rig import imu_in_link
from ...settings.sources import PoseOf
from .case import Case
from .findings import HOW_TO_MOVE, Finding, Kind
from .lever import Lever, Scale, measure_lever
from .mounts import mount_changes, sensor_changes
from .series import Source
from .verdict import Measured

MAX_LEVER_ERROR = 0.05  # m
MAX_SCALE_ERROR = 0.1
# A value is reported only if it is precise enough to be compared with those limits.
MAX_PLACE_SIGMA = MAX_LEVER_ERROR / 2
MAX_SCALE_SIGMA = MAX_SCALE_ERROR / 2.5
# With more than this, even a usual lever arm with the wrong sign would pass unseen.
BLIND_PLACE_SIGMA = 0.1  # m
# A difference of fewer standard deviations may be chance.
SIGNIFICANT = 3.0

# Turning about an axis shows the lever arm's other two components.
TURNS_THAT_SHOW = {"x": "pitch and yaw", "y": "roll and yaw", "z": "roll and pitch"}


class Place(NamedTuple):
    """A point in the aircraft's frame, and each coordinate's standard deviation, in metres."""

    p: Array
    sigma: Array

    @property
    def shown(self) -> bool:
        return bool(self.sigma.max() <= MAX_PLACE_SIGMA)

    def error_from(self, claimed: Vector) -> Array:
        """Zero on each axis that is not measured; and on all, if noise may explain the rest."""
        error = self.p - claimed
        significant = np.abs(error) > SIGNIFICANT * self.sigma
        known = significant | (self.sigma <= MAX_PLACE_SIGMA)
        error = np.where(known, error, 0.0)
        chance = np.linalg.norm(error / self.sigma) <= SIGNIFICANT
        return np.zeros(3) if chance else error

    def is_far_from(self, claimed: Vector) -> bool:
        return bool(np.linalg.norm(self.error_from(claimed)) > MAX_LEVER_ERROR)

    def best_guess(self) -> tuple[float, ...]:
        """Zero on the axes that the motion says nothing about."""
        return to_nearest_mm(np.where(self.sigma <= BLIND_PLACE_SIGMA, self.p, 0.0))

    def advice(self) -> str:
        hidden = [axis for axis, s in zip("xyz", self.sigma, strict=True) if s > MAX_PLACE_SIGMA]
        turns = TURNS_THAT_SHOW[hidden[0]] if len(hidden) == 1 else "roll, pitch and yaw"
        return (
            f"this motion shows its {', '.join(hidden)} only to ±{self.sigma.max():.2f} m; "
            f"{turns} the aircraft by ±30°, about once a second"
        )

    def measured(self) -> Measured[tuple[float, ...]]:
        if not self.shown:
            return Measured(why_not=self.advice())
        return Measured(to_nearest_mm(self.p), to_nearest_mm(self.sigma))


def to_nearest_mm(metres: Array | Vector) -> tuple[float, ...]:
    return tuple(round(float(value), 3) + 0.0 for value in metres)


class Placement:
    """`case` must have its rotations right. `R_BI` gives the axes of the IMUs to use."""

    def __init__(self, case: Case, R_BI: dict[Source, Rotation]) -> None:
        self._case, self._R_BI = case, R_BI
        evidence, fit = case.evidence, case.odometry
        self._R_SB = case.rig.X_SB.R if fit.sigma is None else fit.R.inverse()
        self._odometry, self._offset_s = evidence.series[Source.ODOMETRY], evidence.offset_s
        self._levers: dict[Source, Lever | None] = {}

    def _lever(self, name: Source) -> Lever | None:
        if name in self._R_BI and name not in self._levers:
            imu, R_SI = self._case.evidence.series[name], self._R_SB @ self._R_BI[name]
            self._levers[name] = measure_lever(self._odometry, imu, R_SI, self._offset_s)
        return self._levers.get(name)

    def imu_from_sensor(self, name: Source) -> Place | None:
        """From S's origin to that IMU, in the aircraft's axes."""
        if (lever := self._lever(name)) is None:
            return None
        R_BI = self._R_BI[name].matrix()
        return Place(R_BI @ lever.p_SI, np.sqrt(np.diag(R_BI @ lever.covariance @ R_BI.T)))

    @cached_property
    def sensor(self) -> Place | None:
        """`p_BS`: the origin of whatever the odometry gives the pose of."""
        aircraft = self.imu_from_sensor(Source.FLIGHT_IMU)
        return aircraft and Place(-aircraft.p, aircraft.sigma)

    @cached_property
    def camera_by_its_imu(self) -> Place | None:
        if not (self.sensor and (imu := self.imu_from_sensor(Source.CAMERA_IMU))):
            return None
        p_I_LINK = imu_in_link(self._case.settings).inverse().p
        p = self.sensor.p + imu.p + self._R_BI[Source.CAMERA_IMU].apply(p_I_LINK)
        return Place(p, np.hypot(self.sensor.sigma, imu.sigma))

    @cached_property
    def displaced(self) -> bool:
        """Whether the pose's origin is clearly not where the file puts it."""
        return self.sensor is not None and self.sensor.is_far_from(self._case.rig.X_SB.inverse().p)

    @cached_property
    def mount(self) -> Place | None:
        """What `mount.xyz` should be."""
        rig = self._case.rig
        if self.sensor is None or rig.X_B_LINK is None:
            return self.sensor
        if rig.pose_of is not PoseOf.AIRCRAFT:
            to_link_B = self._R_SB.inverse().apply(rig.X_SB.apply(rig.X_B_LINK.p))
            return Place(self.sensor.p + to_link_B, self.sensor.sigma)
        return self.sensor if self.displaced else self.camera_by_its_imu

    @property
    def _best_lever(self) -> Lever | None:
        return self._lever(Source.FLIGHT_IMU) or self._lever(Source.CAMERA_IMU)

    @property
    def _position_axes(self) -> str:
        return self._best_lever.position_axes if self._best_lever else ""

    @property
    def _scale(self) -> Scale | None:
        return self._best_lever.scale if self._best_lever else None

    def measured_xyz(self) -> Measured[tuple[float, ...]]:
        if self.mount:
            return self.mount.measured()
        name = Source.CAMERA_IMU if self.sensor else Source.FLIGHT_IMU
        return Measured(why_not=f"it needs some seconds of {name.topic_parameter} without holes")

    def measured_scale(self) -> Measured[float]:
        if self._scale is None:
            return Measured(why_not="it needs some seconds of an IMU without holes")
        if self._scale.sigma > MAX_SCALE_SIGMA:
            return Measured(why_not="move the aircraft briskly to and fro, by half a metre")
        return Measured(round(self._scale.value, 3), round(self._scale.sigma, 3))

    def findings(self) -> Iterator[Finding]:
        if axes := self._position_axes:
            detail = "the odometry's positions are not in the axes of its attitude"
            yield Finding(Kind.POSITION_AXES, detail, f"in its publisher, send ({axes}) as x, y, z")
            return
        rig = self._case.rig
        stated = rig.X_B_LINK and rig.X_B_LINK.p
        if self.mount and rig.pose_of is PoseOf.AIRCRAFT and self.displaced:
            distance = np.linalg.norm(self.mount.error_from(ZERO))
            detail = f"the pose is not the aircraft's: it is of a point {distance:.2f} m away"
            yield self._correction(
                Kind.MOUNT_LEFT_OUT, detail, self.mount, ZERO, sensor_changes(self._case)
            )
        elif self.mount and stated and self.mount.is_far_from(stated):
            distance = np.linalg.norm(self.mount.error_from(stated))
            detail = f"the lever arm is {distance:.2f} m from the mount.xyz in the file"
            changes = mount_changes(self._case, {})
            yield self._correction(Kind.LEVER_ARM, detail, self.mount, stated, changes)
        if self._scale:
            scale, sigma = self._scale
            if abs(scale - 1) > max(MAX_SCALE_ERROR, SIGNIFICANT * sigma):
                detail = f"the odometry's scale is {scale:.2f} of what the accelerometer measures"
                fix = "calibrate the camera again; a wrong stereo baseline changes the scale"
                yield Finding(Kind.SCALE, detail, fix)

    def too_little_motion(self) -> Finding | None:
        if self._position_axes or not self.sensor or self.sensor.sigma.max() <= BLIND_PLACE_SIGMA:
            return None
        detail = "the aircraft turns too gently to show the lever arm, mount.xyz"
        return Finding(Kind.TOO_LITTLE_MOTION, detail, HOW_TO_MOVE)

    @staticmethod
    def _correction(
        kind: Kind, detail: str, place: Place, claimed: Vector, changes: dict[str, object]
    ) -> Finding:
        """Keeps the file's value on the axes that the motion does not show."""
        error = place.error_from(claimed)
        xyz = to_nearest_mm(claimed + error)
        finding = Finding.of_settings(kind, detail, {**changes, "mount.xyz": xyz})
        if (place.sigma[error != 0] > MAX_PLACE_SIGMA).any():
            return finding._replace(fix=f"{finding.fix}  # roughly: {place.advice()}")
        return finding
