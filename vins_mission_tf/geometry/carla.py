"""Between CARLA (left-handed, z up), AirSim (NED) and ROS's `map`, in the CarlaAir simulator."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .conventions import R_FLU_FRD, R_FLU_OPTICAL
from .pose import Pose
from .rotation import Rotation
from .vector import Array, Vector
from .vr import row_operator

TOWN10HD_OFFSET: Vector = (172.20, -183.86, 27.45)  # m, as published for CarlaAir
# The signs that take CARLA's x, y and z to each frame's. They hold for its world and its bodies.
SIGNS = {"carla": (1.0, 1.0, 1.0), "ros": (1.0, -1.0, 1.0), "airsim": (1.0, 1.0, -1.0)}
R_BODY_OPTICAL = {"ros": R_FLU_OPTICAL, "airsim": R_FLU_FRD @ R_FLU_OPTICAL}
BLOCK = 4096  # rows that stay in the processor's cache from one step to the next


class SimPose(NamedTuple):
    """In metres and degrees. The angles are the same numbers in CARLA and in AirSim."""

    x: float
    y: float
    z: float
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0


def carla_to_airsim(pose: SimPose | Array, offset: Vector = TOWN10HD_OFFSET) -> Any:
    """Like the three below, it gives an array for an array, with a row for each pose."""
    if isinstance(pose, np.ndarray):
        return _rows(pose, 6) * (1, 1, -1, 1, 1, 1) + (*offset, 0, 0, 0)
    x, y, z, *angles = pose
    return SimPose(x + offset[0], y + offset[1], -z + offset[2], *angles)


def airsim_to_carla(pose: SimPose | Array, offset: Vector = TOWN10HD_OFFSET) -> Any:
    return carla_to_airsim(pose, (-offset[0], -offset[1], offset[2]))


def carla_to_ros(pose: SimPose | Array) -> Any:
    """The FLU body in `map`, as the ROS bridges publish it."""
    if isinstance(pose, np.ndarray):
        return convert_poses(pose, "carla", "ros")
    x, y, z, roll, pitch, yaw = pose
    return Pose((x, -y, z), Rotation.from_rpy_deg(roll, -pitch, -yaw))


def ros_to_carla(pose: Pose | Array) -> Any:
    if isinstance(pose, np.ndarray):
        p, q = np.split(_rows(pose, 7), [3], axis=-1)
        return np.concatenate([p, _angles_deg(q)], axis=-1) * (1, -1, 1, 1, -1, -1)
    (x, y, z), (roll, pitch, yaw) = pose.p, pose.R.rpy_deg()
    return SimPose(x, -y, z, roll, -pitch, -yaw)


def ned_in_map(offset: Vector) -> Pose:
    """The pose of AirSim's world in ROS's `map`: a half turn about x, and a shift.

    TF cannot link AirSim to CARLA's own axes, because they are a mirror image of each other.
    """
    return Pose((-offset[0], offset[1], offset[2]), R_FLU_FRD)


def offset_between(carla: Vector, airsim: Vector) -> Vector:
    """The offset, from the same position as CARLA and as AirSim give it."""
    return (airsim[0] - carla[0], airsim[1] - carla[1], airsim[2] + carla[2])


def _signs(source: str, target: str) -> Array:
    if not {source, target} <= SIGNS.keys():
        raise ValueError(f"expected two of {', '.join(SIGNS)}, got {source!r} and {target!r}")
    return np.asarray(np.multiply(SIGNS[source], SIGNS[target]))


def _rows(values: ArrayLike, *widths: int) -> Array:
    rows = np.asarray(values, dtype=float)
    if not rows.ndim or rows.shape[-1] not in widths:
        raise ValueError(f"expected rows of {' or '.join(map(str, widths))}, got {rows.shape}")
    return rows


def convert_vectors(vectors: ArrayLike, source: str, target: str) -> Array:
    """Velocities, accelerations or forces, in the world's axes or the body's."""
    return _rows(vectors, 3) * _signs(source, target)


def convert_rates(rates: ArrayLike, source: str, target: str) -> Array:
    """Angular rates. A mirror reverses the sense of a turn as well as its axis."""
    return convert_vectors(rates, source, target) * _signs(source, target).prod()


def convert_imu(readings: ArrayLike, source: str, target: str) -> Array:
    """Rows of the accelerometer's x, y and z, then the gyro's."""
    force, rate = np.split(_rows(readings, 6), 2, axis=-1)
    return np.block([convert_vectors(force, source, target), convert_rates(rate, source, target)])


def convert_poses(
    poses: ArrayLike,
    source: str,
    target: str,
    offset: Vector = TOWN10HD_OFFSET,
    optical: bool = False,
) -> Array:
    """Rows of x, y, z, qx, qy, qz, qw; from those, or from x, y, z, roll, pitch, yaw in degrees."""
    rows, signs = _rows(poses, 6, 7), _signs(source, target)
    operator = row_operator(np.diag(signs))
    if rows.shape[-1] == 6 and source == "carla":
        # CARLA's roll and pitch turn against its axes.
        operator[3:5] *= -1
    if optical:
        if target not in R_BODY_OPTICAL:
            raise ValueError("an optical frame is right-handed, so no pose in CARLA's axes has it")
        operator[:, 3:] = [Rotation(*q) @ R_BODY_OPTICAL[target] for q in operator[:, 3:]]
    shift = np.multiply(offset, target == "airsim") - signs * offset * (source == "airsim")
    shifts = np.tile([*shift, 0, 0, 0, 0], (BLOCK, 1))
    flat = rows.reshape(-1, rows.shape[-1])
    result = np.empty((len(flat), 7))
    for start in range(0, len(flat), BLOCK):
        block, out = flat[start : start + BLOCK], result[start : start + BLOCK]
        np.matmul(block if block.shape[1] == 7 else _with_quaternions(block), operator, out=out)
        out += shifts[: len(out)]
    return result.reshape(*rows.shape[:-1], 7)


def _with_quaternions(rows: Array) -> Array:
    """Rz(yaw) Ry(pitch) Rx(roll). Three tangents cost half as much as the sines and cosines."""
    r, p, y = np.tan(np.multiply(rows.T[3:], np.pi / 360, order="C"))
    q = np.array([r - p * y, p + r * y, y - r * p, 1 + r * p * y])
    return np.vstack([rows.T[:3], q / np.sqrt(np.einsum("in,in->n", q, q))]).T


def _angles_deg(q: Array) -> Array:
    """Rows of roll, pitch and yaw. From half-angles, so that it stays exact at a pitch of 90°."""
    x, y, z, w = np.moveaxis(q, -1, 0)
    mean, half_difference = np.arctan2(z + x, w - y), np.arctan2(z - x, w + y)
    pitch = 2 * np.arctan2(np.hypot(w + y, z - x), np.hypot(w - y, z + x)) - np.pi / 2
    angles = np.stack([mean - half_difference, pitch, mean + half_difference], axis=-1)
    return np.asarray((np.degrees(angles) + 180) % 360 - 180)
