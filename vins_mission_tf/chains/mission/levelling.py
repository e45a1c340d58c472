"""What a latch measures: the level frame H under the aircraft's nose, and the mount's error."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...geometry import Pose, Rotation
from ...geometry.conventions import G, heading_of, world_alignment
from ...geometry.rotation import mean_rotation
from ...geometry.vector import UP, angle_between, mean, norm
from ...samples import StampedPose
from ...settings import Rig, Settings
from ..history import attitude_at
from ..sensing.rest import MAX_SWAY, sway
from ..sensing.sensors import Sensors
from .obstacles import Cause, Obstacle

# Beyond these the nose gives no heading, and the aircraft lies on its back.
MAX_PITCH, MAX_TILT = math.radians(80), math.radians(120)
# The heading only names north, so a compass may still be settling.
MAX_HEADING_SWAY = math.radians(3)


class Latch(NamedTuple):
    """`heading` is the nose's. It and `mount_error` are None where nothing measured them."""

    stamp: int
    X_HW: Pose
    R_HB: Rotation
    heading: float | None
    mount_error: float | None

    def figures(self) -> dict[str, object]:
        roll, pitch, _ = self.R_HB.rpy_deg()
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


class Levelling:
    def __init__(self, settings: Settings, rig: Rig, sensors: Sensors) -> None:
        self._max_mount_error = math.radians(settings.latch.max_mount_error_deg)
        self._gravity_aligned, self._sensors = rig.gravity_aligned, sensors

    def measure(self, poses: Sequence[StampedPose], at_rest: bool) -> Latch | Obstacle:
        """From the aircraft in W: over a window, or at one instant."""
        port, attitudes = self._sensors.attitude, []
        if port.topic:
            matched = [attitude_at(self._sensors.attitudes, stamp) for stamp, _ in poses]
            attitudes = [R for R in matched if R]
            if len(attitudes) < len(matched):
                return Obstacle(Cause.COLLECTING, f"{port.topic} does not cover the rest yet")
        R_WB = mean_rotation([pose.R for _, pose in poses])
        R_AB = mean_rotation(attitudes) if attitudes else R_WB
        if problem := _posture_problem(R_AB) or _unsteadiness(attitudes, poses, at_rest):
            return Obstacle(Cause.ATTITUDE, problem)

        R_HW = world_alignment(R_AB.without_yaw(), R_WB)
        if self._gravity_aligned:
            witness = "VINS's level world"
            error = R_HW.tilt() if attitudes else self._imu_error(R_WB, poses, on_autopilot=True)
            R_HW = Rotation.from_yaw(R_HW.turn_about_z())
        else:
            witness, error = "the camera's IMU", self._imu_error(R_AB, poses, on_autopilot=False)
        # In flight, the autopilot's own tilt may be off by as much again.
        if error is not None and error > self._max_mount_error * (2 if len(poses) == 1 else 1):
            detail = (
                f"the mount disagrees with gravity by {math.degrees(error):.1f}°, going by "
                f"{witness}; check mount.rpy_deg, then vins.pose_of and vins.gravity_aligned"
            )
            return Obstacle(Cause.MOUNT, detail)
        X_HW = Pose(R=R_HW) @ Pose(mean([pose.p for _, pose in poses])).inverse()
        heading = heading_of(R_AB) if attitudes else None
        return Latch(poses[-1].stamp, X_HW, R_HW @ R_WB, heading, error)

    def _imu_error(
        self, R: Rotation, poses: Sequence[StampedPose], on_autopilot: bool
    ) -> float | None:
        """The angle between an IMU's mean force and the attitude's up."""
        for imu in self._sensors.imus:
            end = imu.track.at(poses[-1].stamp) if imu.spec.on_autopilot == on_autopilot else None
            average = end and imu.track.average(max(poses[0].stamp, end.run), end)
            if average and len(poses) > 1 and norm(average.force) > G / 20:
                return angle_between(imu.spec.X_BI.R.apply(average.force), R.inverse().apply(UP))
        return None


def _posture_problem(R_AB: Rotation) -> str:
    if abs(R_AB.rpy()[1]) > MAX_PITCH:
        return "the nose is vertical, so there is no heading; set it level"
    if R_AB.tilt() > MAX_TILT:
        return "the aircraft is upside down, or attitude.convention is wrong"
    return ""


def _unsteadiness(
    attitudes: Sequence[Rotation], poses: Sequence[StampedPose], at_rest: bool
) -> str:
    """Why the autopilot's attitude cannot be matched with the odometry's, or ""."""
    if not attitudes:
        return ""
    if at_rest:
        levels = [R.without_yaw() for R in attitudes]
        if sway(levels) > MAX_SWAY or sway(attitudes) > MAX_HEADING_SWAY:
            return "the odometry is still, but the autopilot's attitude is not"
        return ""
    R_AW = [R_AB @ X_WB.R.inverse() for R_AB, (_, X_WB) in zip(attitudes, poses, strict=True)]
    if sway(R_AW) > MAX_HEADING_SWAY:
        return "the odometry does not turn as the autopilot's attitude does; check mount.rpy_deg"
    return ""
