"""Arithmetic on whole series, a row for each sample. Rotations are rows of x, y, z, w."""

import math

import numpy as np

from ..geometry import Array, Rotation


def _columns(q: Array | Rotation) -> Rotation:
    return q if isinstance(q, Rotation) else Rotation(*q.T)


def product(*factors: Array | Rotation) -> Array:
    result = _columns(factors[0])
    for factor in factors[1:]:
        result @= _columns(factor)
    return np.column_stack(result)


def inverse(q: Array) -> Array:
    return np.column_stack(_columns(q).inverse())


def apply(q: Array | Rotation, v: Array) -> Array:
    x, y, z = v.T
    return np.column_stack(_columns(q).apply((x, y, z)))


def interpolate(times: Array, known_times: Array, values: Array) -> Array:
    return np.column_stack([np.interp(times, known_times, column) for column in values.T])


def integral(t: Array, values: Array) -> Array:
    """From the first time to each, by the trapezoidal rule."""
    steps = np.einsum("n,n...->n...", np.diff(t) / 2, values[1:] + values[:-1])
    return np.concatenate([np.zeros_like(values[:1]), np.cumsum(steps, axis=0)])


def normalised(q: Array) -> Array:
    return np.asarray(q / np.linalg.norm(q, axis=1, keepdims=True))


def continuous(q: Array) -> Array:
    """The same rotations, with signs chosen so that neighbours can be interpolated."""
    flips = np.cumprod(np.where((q[1:] * q[:-1]).sum(axis=1) < 0, -1.0, 1.0))
    return np.asarray(q * np.append(1.0, flips)[:, None])


def increments(before: Array, after: Array) -> Array:
    """The rotation vectors from one to the other, in the body's own axes."""
    turn = product(inverse(before), after)
    length = np.maximum(np.linalg.norm(turn[:, :3], axis=1), 1e-12)
    angle = 2 * np.arctan2(length, np.abs(turn[:, 3]))
    return np.asarray(turn[:, :3] * np.copysign(angle / length, turn[:, 3])[:, None])


def yaw_part(q: Array) -> Array:
    """Each rotation without its roll and pitch."""
    nose = apply(q, np.array([[1.0, 0.0, 0.0]]))
    half = np.arctan2(nose[:, 1], nose[:, 0]) / 2
    return np.column_stack([0 * half, 0 * half, np.sin(half), np.cos(half)])


def matrices(q: Array) -> Array:
    return np.stack([apply(q, axis[None]) for axis in np.eye(3)], axis=2)


def from_vectors(turns: Array) -> Array:
    angle = np.linalg.norm(turns, axis=1, keepdims=True)
    return np.hstack([turns * np.sinc(angle / math.tau) / 2, np.cos(angle / 2)])


def accumulate(turns: Array) -> Array:
    """The attitudes that follow from small turns in the body's axes, starting at the identity."""
    q = np.vstack([Rotation(), from_vectors(turns)])
    # A running product in log(n) passes: each one doubles the number of steps that a row holds.
    for stride in 2 ** np.arange(len(turns).bit_length()):
        q[stride:] = product(q[:-stride], q[stride:])
    return q


def best_rotation(covariance: Array) -> Array:
    """The matrix that best takes rows `a` to rows `b`, given `b.T @ a` (Kabsch's method)."""
    left, _, right = np.linalg.svd(covariance)
    return np.asarray(left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right)
