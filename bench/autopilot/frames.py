"""Vectors, and quaternions as (w, x, y, z). Kept apart from the package that the flights judge."""

import math

ZERO = (0.0, 0.0, 0.0)
# Each of these half turns is its own inverse.
R_NED_ENU = (0.0, math.sqrt(0.5), math.sqrt(0.5), 0.0)
R_FRD_FLU = (0.0, 1.0, 0.0, 0.0)


def add(a, b, scale=1.0):
    return (a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2])


def sub(a, b):
    return add(a, b, -1.0)


def multiply(a, b):
    (s, t, u, v), (w, x, y, z) = a, b
    return (
        s * w - t * x - u * y - v * z,
        s * x + t * w + u * z - v * y,
        s * y - t * z + u * w + v * x,
        s * z + t * y - u * x + v * w,
    )


def inverse(q):
    return (q[0], -q[1], -q[2], -q[3])


def rotate(q, v):
    (w, a, b, c), (x, y, z) = q, v
    i, j, k = 2 * (b * z - c * y), 2 * (c * x - a * z), 2 * (a * y - b * x)
    return (x + w * i + b * k - c * j, y + w * j + c * i - a * k, z + w * k + a * j - b * i)


def from_rotation_vector(v):
    angle = math.hypot(*v)
    return (math.cos(angle / 2), *add(ZERO, v, math.sin(angle / 2) / angle if angle else 0.0))


def from_yaw(yaw):
    return from_rotation_vector((0.0, 0.0, yaw))


def yaw_of(q):
    x, y, _ = rotate(q, (1.0, 0.0, 0.0))
    return math.atan2(y, x)


def degrees_between(yaw, other):
    return abs(math.degrees(math.remainder(yaw - other, math.tau)))


def swap_world(v):
    """ENU to NED, and back."""
    return (v[1], v[0], -v[2])


def swap_body(v):
    """FLU to FRD, and back."""
    return (v[0], -v[1], -v[2])


def swap_attitude(q):
    """R_ENU,FLU to R_NED,FRD, and back."""
    return multiply(multiply(R_NED_ENU, q), R_FRD_FLU)


class LevelFrame:
    """A frame with z up, whose origin and yaw are given in its parent."""

    def __init__(self, origin, yaw):
        self.origin, self.yaw, self.R = origin, yaw, from_yaw(yaw)

    @classmethod
    def between(cls, p_parent, R_parent, p_child, R_child):
        """The frame that makes two poses of one body agree."""
        yaw = yaw_of(R_parent) - yaw_of(R_child)
        return cls(sub(p_parent, rotate(from_yaw(yaw), p_child)), yaw)

    def to_parent(self, p):
        return add(self.origin, rotate(self.R, p))

    def from_parent(self, p):
        return rotate(inverse(self.R), sub(p, self.origin))
