"""Finds which way a truth has up, and how it writes its attitudes, from how the odometry moves."""

import math

import numpy as np

from ...errors import InputError
from ...geometry import Array, Rotation
from .. import quaternions as quat

# By the truth's axis that points up: what takes its world to one with z up.
UPRIGHT = {
    up: Rotation.from_rpy_deg(roll, 0, 0)
    for up, roll in (("z", 0), ("y", 90), ("-y", -90), ("-z", 180))
}
MIN_SIZE = 0.05  # m; a path with less spread is only the noise of rest
MOVE_S = 1.0  # moves this short are compared, so that the odometry's drift does not count
CLEARLY_BETTER = 0.5  # of the misfit
# Attitudes are used if they stay this near to ours, once the body's axes are swapped to fit.
MAX_TURN_MISFIT = math.radians(10)


def best_yaw(source: Array, target: Array) -> Rotation:
    """The rotation about z that fits `source` to `target` by least squares."""
    shared = target.T @ source
    return Rotation.from_yaw(math.atan2(shared[1, 0] - shared[0, 1], shared[0, 0] + shared[1, 1]))


def _moves(t: Array, p: Array) -> Array:
    return np.asarray(quat.interpolate(t + MOVE_S, t, p) - p)


def up_axis(name: str, t: Array, p: Array, true_p: Array) -> str:
    """A key of `UPRIGHT`. It is z unless the path shows otherwise."""
    ours, theirs = _moves(t, p), _moves(t, true_p)

    def misfit(up: str, mirror: int = 1) -> float:
        moves = quat.apply(UPRIGHT[up], theirs * [mirror, 1, 1])
        return float(np.linalg.norm(quat.apply(best_yaw(moves, ours), moves) - ours, axis=1).sum())

    if np.linalg.norm(p.std(axis=0)) < MIN_SIZE:
        return "z"
    best = min(UPRIGHT, key=misfit)
    if min(misfit(up, -1) for up in UPRIGHT) < CLEARLY_BETTER * misfit(best):
        raise InputError(f"{name}: its path is the odometry's in a mirror; negate one of its axes")
    return best if misfit(best) < CLEARLY_BETTER * misfit("z") else "z"


def as_base_link(
    t: Array, ours: Array, true_p: Array, true_q: Array
) -> tuple[Rotation | None, float]:
    """What takes the truth's attitudes to those of `base_link`, and the misfit that is left.

    `ours` are rows of position and attitude. Both worlds have z up.
    """
    p, q = ours[:, :3], ours[:, 3:]
    R_MT = best_yaw(_moves(t, true_p), _moves(t, p))
    if np.linalg.norm(p[:, :2].std(axis=0)) < MIN_SIZE:
        R_MT = Rotation.from_yaw(
            Rotation(*quat.product(q[:1], quat.inverse(true_q[:1]))[0]).turn_about_z()
        )
    between = quat.product(quat.inverse(quat.product(R_MT, true_q)), q)
    swap = np.rint(np.median(quat.matrices(between), axis=0))
    if not np.allclose(swap @ swap.T, np.eye(3)) or np.linalg.det(swap) < 0:
        return None, math.pi
    R = Rotation.from_matrix(swap)
    misfit = float(np.median(np.linalg.norm(quat.increments(np.array([R]), between), axis=1)))
    return (R if misfit < MAX_TURN_MISFIT else None), misfit
