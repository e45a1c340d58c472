"""Vectors as tuples of three floats. For a single vector, this is much faster than numpy."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Vector = tuple[float, float, float]
Array = NDArray[np.float64]

ZERO: Vector = (0.0, 0.0, 0.0)
UP: Vector = (0.0, 0.0, 1.0)


def vector(values: Iterable[float]) -> Vector:
    x, y, z = values
    return (float(x), float(y), float(z))


def add(a: Vector, b: Vector) -> Vector:
    return (a[0] + b[0], a[1] + b[1], a[2] + b[2])


def sub(a: Vector, b: Vector) -> Vector:
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


def scale(a: Vector, k: float) -> Vector:
    return (a[0] * k, a[1] * k, a[2] * k)


def add_scaled(a: Vector, b: Vector, k: float) -> Vector:
    """a + k·b."""
    return (a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2])


def lerp(a: Vector, b: Vector, fraction: float) -> Vector:
    ax, ay, az = a
    bx, by, bz = b
    return (ax + fraction * (bx - ax), ay + fraction * (by - ay), az + fraction * (bz - az))


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vector, b: Vector) -> Vector:
    ax, ay, az = a
    bx, by, bz = b
    return (ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def norm(a: Vector) -> float:
    return math.hypot(*a)


def angle_between(a: Vector, b: Vector) -> float:
    return math.atan2(norm(cross(a, b)), dot(a, b))


def mean(vectors: Sequence[Vector]) -> Vector:
    xs, ys, zs = zip(*vectors, strict=True)
    count = len(xs)
    return (sum(xs) / count, sum(ys) / count, sum(zs) / count)
