"""Makes the mission frame from a window of rest, or says what stands in the way."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...geometry import Pose, Rotation, Vector
from ...geometry.conventions import G, heading_of, world_alignment
from ...geometry.rotation import mean_rotation
from ...geometry.vector import UP, ZERO, angle_between, mean, norm, scale
from ...samples import Level, StampedPose
from ...settings import Rig, Settings
from .imus import Imus
from .rest import MAX_SWAY, sway

MAX_PITCH = math.radians(80)
MAX_TILT = math.radians(120)
# The heading only names north, so a compass may still be settling.
MAX_HEADING_SWAY = math.radians(3)


class Obstacle(NamedTuple):
    """Why there is no latch yet. `cause` is one word; `detail` may change from sample to sample."""

    cause: str
    detail: str
    level: Level = Level.WARN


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


def level_pose(R_MW: Rotation, p_WB: Vector, p_MB: Vector) -> Pose:
    """The `X_MW` with this rotation that puts the aircraft at `p_MB`."""
    return Pose(p_MB, R_MW) @ Pose(scale(p_WB, -1.0))


def make_latch(
    poses: Sequence[StampedPose],
    attitudes: Sequence[Rotation],
    imus: Imus,
    rig: Rig,
    settings: Settings,
) -> Latch | Obstacle:
    """From the aircraft at rest in W, and its attitude at the same stamps, if there is one."""
    R_WB = mean_rotation([pose.R for _, pose in poses])
    R_AB = mean_rotation(attitudes) if attitudes else R_WB
    if abs(R_AB.rpy()[1]) > MAX_PITCH:
        return Obstacle("attitude", "the nose is vertical, so there is no heading; set it level")
    if R_AB.tilt() > MAX_TILT:
        return Obstacle("attitude", "the aircraft is upside down, or attitude.convention is wrong")
    levels = [R.without_yaw() for R in attitudes]
    if attitudes and (sway(levels) > MAX_SWAY or sway(attitudes) > MAX_HEADING_SWAY):
        return Obstacle("attitude", "the odometry is still, but the autopilot's attitude is not")

    R_MW = world_alignment(R_AB.without_yaw(), R_WB)
    start, end = poses[0].stamp, poses[-1].stamp
    error: float | None
    if rig.gravity_aligned:
        witness = "VINS's level world"
        error = R_MW.tilt() if attitudes else _imu_error(imus, "flight_imu", R_WB, start, end)
        R_MW = Rotation.from_yaw(R_MW.turn_about_z())
    else:
        witness = "the camera's IMU"
        error = _imu_error(imus, "camera_imu", R_AB, start, end)
    if error is not None and math.degrees(error) > settings.latch.max_mount_error_deg:
        detail = (
            f"the mount disagrees with gravity by {math.degrees(error):.1f}°, going by {witness}; "
            "check mount.rpy_deg, then vins.pose_of and vins.gravity_aligned"
        )
        return Obstacle("mount", detail, Level.ERROR)

    X_MW = level_pose(R_MW, mean([pose.p for _, pose in poses]), ZERO)
    return Latch(end, X_MW, R_MW @ R_WB, heading_of(R_AB) if attitudes else None, error)


def _imu_error(imus: Imus, name: str, attitude: Rotation, start: int, end: int) -> float | None:
    source = imus.named(name)
    force_B = source.force_B(start, end) if source else None
    if force_B is None or norm(force_B) < G / 20:
        return None
    return angle_between(force_B, attitude.inverse().apply(UP))
