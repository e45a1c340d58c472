"""6×6 covariances, as the 36 floats of a ROS message."""

from collections.abc import Sequence

import numpy as np

from .rotation import Rotation
from .vector import Vector


def diagonal(linear: float, angular: float) -> list[float]:
    """A diagonal covariance, from the linear and the angular standard deviation."""
    return widened([0.0] * 36, linear**2, angular**2)


def carry(
    covariance: Sequence[float], R_linear: Rotation, R_angular: Rotation, lever: Vector
) -> list[float]:
    """Rotates the linear and angular parts, and moves the point by `lever` (in the new axes)."""
    if not any(lever) and _is_round(covariance):
        return list(covariance)
    x, y, z = lever
    J = np.zeros((6, 6))
    J[:3, :3] = R_linear.matrix()
    J[3:, 3:] = R_angular.matrix()
    J[:3, 3:] = np.array(((0.0, z, -y), (-z, 0.0, x), (y, -x, 0.0))) @ J[3:, 3:]
    carried: list[float] = (J @ np.array(covariance).reshape(6, 6) @ J.T).ravel().tolist()
    return carried


def _is_round(covariance: Sequence[float]) -> bool:
    """Whether each half is the same in every direction, as our default covariances are."""
    return list(covariance) == widened([0.0] * 36, covariance[0], covariance[21])


def filled(covariance: Sequence[float], floor: Sequence[float]) -> list[float]:
    """A copy in which each variance of zero is replaced by that of `floor`."""
    result = list(covariance)
    result[::7] = [given or least for given, least in zip(result[::7], floor[::7], strict=True)]
    return result


def widened(covariance: Sequence[float], linear: float, angular: float) -> list[float]:
    """A copy with these variances added to its diagonal."""
    result = list(covariance)
    result[0] += linear
    result[7] += linear
    result[14] += linear
    result[21] += angular
    result[28] += angular
    result[35] += angular
    return result


def linear_variances(covariance: Sequence[float]) -> Vector:
    return (covariance[0], covariance[7], covariance[14])


def angular_variances(covariance: Sequence[float]) -> Vector:
    return (covariance[21], covariance[28], covariance[35])
