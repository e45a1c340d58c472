"""A rotation on Python floats, for per-message arithmetic."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from transforms3d import euler, quaternions

from .vector import Array, Vector, vector

# Calibration files are often typed to three or four decimals.
ORTHOGONALITY_TOLERANCE = 0.01

# Skips NamedTuple's constructor, which takes as long as multiplying two rotations.
_new = tuple.__new__


class Rotation(NamedTuple):
    """A Hamilton unit quaternion, stored x, y, z, w as in ROS. `R_AB @ R_BC` is `R_AC`."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    w: float = 1.0

    @staticmethod
    def from_xyzw(x: float, y: float, z: float, w: float) -> Rotation:
        """Normalises the quaternion, which must not be zero."""
        k = 1.0 / math.hypot(x, y, z, w)
        return _new(Rotation, (x * k, y * k, z * k, w * k))

    @staticmethod
    def from_wxyz(w: float, x: float, y: float, z: float) -> Rotation:
        return Rotation.from_xyzw(float(x), float(y), float(z), float(w))

    @staticmethod
    def from_rpy(roll: float, pitch: float, yaw: float) -> Rotation:
        """Rz(yaw) Ry(pitch) Rx(roll), in radians."""
        return Rotation.from_wxyz(*euler.euler2quat(roll, pitch, yaw, "sxyz"))

    @staticmethod
    def from_rpy_deg(roll: float, pitch: float, yaw: float) -> Rotation:
        return Rotation.from_rpy(math.radians(roll), math.radians(pitch), math.radians(yaw))

    @staticmethod
    def from_yaw(yaw: float) -> Rotation:
        return _new(Rotation, (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)))

    @staticmethod
    def from_rate(rate: Vector, duration: float = 1.0) -> Rotation:
        """Turning at `rate` (rad/s) for `duration` (s). Without it, `rate` is a rotation vector."""
        x, y, z = rate
        speed = math.hypot(x, y, z)
        half = 0.5 * speed * duration
        k = math.sin(half) / speed if speed else 0.0
        return _new(Rotation, (x * k, y * k, z * k, math.cos(half)))

    @staticmethod
    def from_matrix(matrix: ArrayLike) -> Rotation:
        """Raises ValueError, with the reason, unless the 3×3 matrix is a rotation."""
        R = np.asarray(matrix, dtype=float)
        error = np.abs(R @ R.T - np.eye(3)).max()
        if not error <= ORTHOGONALITY_TOLERANCE:
            raise ValueError(f"is not a rotation: R·Rᵀ differs from the identity by {error:.3g}")
        if np.linalg.det(R) < 0:
            raise ValueError("is not a rotation: it is a mirror image (determinant −1)")
        return Rotation.from_wxyz(*quaternions.mat2quat(R))

    def __matmul__(self, other: Rotation) -> Rotation:
        ax, ay, az, aw = self
        bx, by, bz, bw = other
        return _new(
            Rotation,
            (
                aw * bx + ax * bw + ay * bz - az * by,
                aw * by - ax * bz + ay * bw + az * bx,
                aw * bz + ax * by - ay * bx + az * bw,
                aw * bw - ax * bx - ay * by - az * bz,
            ),
        )

    def apply(self, v: Vector) -> Vector:
        """`R_AB.apply(v_B)` is `v_A`."""
        x, y, z, w = self
        vx, vy, vz = v
        tx, ty, tz = 2.0 * (y * vz - z * vy), 2.0 * (z * vx - x * vz), 2.0 * (x * vy - y * vx)
        return (
            vx + w * tx + y * tz - z * ty,
            vy + w * ty + z * tx - x * tz,
            vz + w * tz + x * ty - y * tx,
        )

    def inverse(self) -> Rotation:
        x, y, z, w = self
        return _new(Rotation, (-x, -y, -z, w))

    def angle(self) -> float:
        x, y, z, w = self
        return 2.0 * math.atan2(math.hypot(x, y, z), abs(w))

    def angle_to(self, other: Rotation) -> float:
        return (self.inverse() @ other).angle()

    def as_vector(self) -> Vector:
        """The rotation vector: the axis times the angle, which is at most π."""
        x, y, z, w = self
        length = math.hypot(x, y, z)
        k = math.copysign(self.angle() / length, w) if length else 0.0
        return (x * k, y * k, z * k)

    def yaw(self) -> float:
        """The ZYX yaw: where the x axis points, seen from above."""
        x, y, z, w = self
        return math.atan2(2.0 * (w * z + x * y), 1.0 - 2.0 * (y * y + z * z))

    def turn_about_z(self) -> float:
        """The angle of the nearest rotation about z: atan2(R₁₀ − R₀₁, R₀₀ + R₁₁)."""
        _, _, z, w = self
        return math.atan2(2.0 * w * z, w * w - z * z)

    def tilt(self) -> float:
        """The angle between the z axis and the rotated z axis."""
        x, y, z, w = self
        return 2.0 * math.atan2(math.hypot(x, y), math.hypot(z, w))

    def without_yaw(self) -> Rotation:
        """Ry(pitch) Rx(roll). For an attitude, this is `R_level`."""
        return Rotation.from_yaw(-self.yaw()) @ self

    def rpy(self) -> Vector:
        return vector(euler.quat2euler((self.w, self.x, self.y, self.z), "sxyz"))

    def rpy_deg(self) -> Vector:
        return vector(map(math.degrees, self.rpy()))

    def matrix(self) -> Array:
        return np.asarray(quaternions.quat2mat((self.w, self.x, self.y, self.z)))


def slerp(a: Rotation, b: Rotation, fraction: float) -> Rotation:
    return a @ Rotation.from_rate((a.inverse() @ b).as_vector(), fraction)


def mean_rotation(rotations: Sequence[Rotation]) -> Rotation:
    """The mean of rotations that lie close together. q and −q count as the same."""
    q = np.array(rotations)
    return Rotation.from_xyzw(*(np.sign(q @ q[0]) @ q).tolist())


def wrap(angle: float) -> float:
    """The same angle between −π and π."""
    return math.remainder(angle, math.tau)
