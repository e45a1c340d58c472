"""VR poses in a robot's axes: `T_robot = C · T_vr · Cᵀ`."""

import numpy as np
from numpy.typing import ArrayLike

from .rotation import ORTHOGONALITY_TOLERANCE
from .vector import Array

PICO_TO_ROBOT = ((0.0, 0.0, -1.0), (-1.0, 0.0, 0.0), (0.0, 1.0, 0.0))
"""From right, up, back to forward, left, up."""
UNITY_TO_ROBOT = ((0.0, 0.0, 1.0), (-1.0, 0.0, 0.0), (0.0, 1.0, 0.0))
"""From Unity's left-handed right, up, forward."""


def basis(coord_transform: ArrayLike) -> Array:
    """C as an exactly orthogonal 3×3, from a 3×3 or 4×4, nested or flat. Raises ValueError."""
    C = np.array(coord_transform, dtype=float)
    if C.shape in ((16,), (4, 4)):
        C = C.reshape(4, 4)
        if C[:3, 3].any() or C[3, :3].any() or C[3, 3] != 1:
            raise ValueError("expected a last row and column of 0, 0, 0, 1: C only changes axes")
        C = C[:3, :3]
    if C.shape not in ((9,), (3, 3)):
        raise ValueError(f"expected a 3×3 or 4×4 matrix, got {C.size} numbers")
    C = C.reshape(3, 3)
    error = np.abs(C @ C.T - np.eye(3)).max()
    if not error <= ORTHOGONALITY_TOLERANCE:
        raise ValueError(f"is not orthogonal: C·Cᵀ differs from the identity by {error:.3g}")
    if error:
        left, _, right = np.linalg.svd(C)
        C = left @ right
    return C


def row_operator(C: Array) -> Array:
    """The 7×7 matrix M for which `rows @ M` converts rows of x, y, z, qx, qy, qz, qw."""
    operator = np.eye(7)
    operator[:3, :3] = C.T
    # A rotation's axis turns as a vector does, except that a mirror also reverses it.
    operator[3:6, 3:6] = np.sign(np.linalg.det(C)) * C.T
    return operator


_PICO_OPERATOR = row_operator(basis(PICO_TO_ROBOT))


def vr_pose_to_robot(pose: ArrayLike, coord_transform: ArrayLike | None = None) -> Array:
    """One pose, or an array of them, in the robot's axes. The result has the input's shape.

    A pose is x, y, z, qx, qy, qz, qw, or a 4×4 matrix. `coord_transform` is any orthogonal C,
    and Pico's by default. A zero quaternion, which is how Pico says "no data", stays zero.
    """
    poses = np.asarray(pose, dtype=float)
    C = None if coord_transform is None else basis(coord_transform)
    operator = _PICO_OPERATOR if C is None else row_operator(C)
    if poses.shape[-1:] == (7,):
        return np.asarray(poses @ operator)
    if poses.shape[-2:] == (4, 4):
        padded = np.eye(4)
        padded[:3, :3] = operator[:3, :3].T
        return np.asarray(padded @ poses @ padded.T)
    raise ValueError(f"expected poses of shape (…, 7) or (…, 4, 4), got {poses.shape}")
