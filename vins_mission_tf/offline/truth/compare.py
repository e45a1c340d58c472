"""The error of the published path. The figures are defined as evo defines them."""

import math
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...geometry import Array, Rotation
from ...samples import nanoseconds
from .. import quaternions as quat
from ..envelope import Envelope
from ..tables import POSE_COLUMNS, TRAJECTORY, Table
from .axes import MIN_SIZE, UPRIGHT, as_base_link, best_yaw, up_axis
from .clock import on_our_clock
from .track import Track

TRUTH, ERRORS = "truth.tum", "truth_error.csv"
# The truth is not interpolated across a hole longer than both of these.
MAX_HOLE_S, MAX_HOLE_PERIODS = 0.25, 2.5
ROUNDING_S = 1e-6  # the precision of a stamp that is held as a float
STRETCH = 1.0  # m of path, over which the relative error is taken
MIN_PATH_FOR_DRIFT = 1.0  # m; a shorter path is mostly noise
# An estimator is never this far off in scale, but a file in centimetres is.
MAX_SIZE_RATIO = 30.0

Figures = dict[str, object]
Rows = NDArray[np.bool_]


def compare_with_truth(
    truth: Track, folder: Path, latches_s: list[float]
) -> tuple[Figures, dict[str, Envelope]]:
    """Reads the replay's trajectory in `folder`, and writes the truth and the errors beside it."""
    ours = np.loadtxt(folder / TRAJECTORY, ndmin=2)
    # Each latch makes a new mission frame, so the truth is brought into each one separately.
    frame = np.searchsorted(sorted(latches_s), ours[:, 0] + ROUNDING_S)
    truth_t, clock_note = on_our_clock(truth, ours[:, 0], ours[:, 1:4], frame)
    covered = _covered(truth_t, ours[:, 0])
    if covered.sum() < 2:
        raise InputError(f"{truth.name}: has holes wherever there are poses")
    t, p, q = ours[covered, 0], ours[covered, 1:4], ours[covered, 4:]
    true_p = quat.interpolate(t, truth_t, truth.p)
    _check_units(truth, p, true_p)

    frame = frame[covered]
    longest = frame == np.bincount(frame).argmax()
    up = up_axis(truth.name, t[longest], p[longest], true_p[longest])
    true_p, attitudes, attitude_note = quat.apply(UPRIGHT[up], true_p), None, ""
    if truth.q is not None:
        attitudes, attitude_note = _true_attitudes(
            truth.q, UPRIGHT[up], (t, truth_t), ours[covered, 1:], true_p, longest
        )
    true_q, left_out = q.copy() if attitudes is None else attitudes, truth.rows_without_pose
    notes = (
        f"Rows without a pose, which are left out: {left_out}." if left_out else "",
        clock_note,
        f"It has {up} up." if up != "z" else "",
        attitude_note.strip(),
    )
    aligned, relative, path_length, finals = [], [], 0.0, []
    for rows in (frame == number for number in np.unique(frame)):
        if attitudes is None:
            R = best_yaw(true_p[rows] - true_p[rows][0], p[rows] - p[rows][0])
        else:
            R_MT = quat.product(q[rows][:1], quat.inverse(true_q[rows][:1]))
            R = Rotation.from_yaw(Rotation(*R_MT[0]).turn_about_z())
            true_q[rows] = quat.product(R, true_q[rows])
            relative.append(
                _relative_errors(p[rows], q[rows], quat.apply(R, true_p[rows]), true_q[rows])
            )
        true_p[rows] = quat.apply(R, true_p[rows] - true_p[rows][0]) + p[rows][0]
        aligned.append(_after_best_alignment(p[rows], true_p[rows]))
        path_length += float(np.linalg.norm(np.diff(true_p[rows], axis=0), axis=1).sum())
        finals.append(float(np.linalg.norm((p - true_p)[rows][-1])))

    errors = p - true_p
    figures: Figures = {
        "source": truth.name,
        "poses": len(t),
        "poses_without_truth": len(ours) - len(t),
        "rmse": _rms([errors]),
        "max": float(np.linalg.norm(errors, axis=1).max()),
        "final": finals[-1],
        "aligned_rmse": _rms(aligned),
        "relative_rmse": _rms(relative),
        "path_length": path_length,
        "drift_percent": 100 * sum(finals) / path_length
        if path_length > MIN_PATH_FOR_DRIFT
        else None,
        "yaw_from": "path" if attitudes is None else "attitude",
        "rows_without_pose": left_out,
        "notes": list(filter(None, notes)),
    }
    return figures, _write(folder, t, np.hstack([true_p, true_q]), errors)


def _covered(truth_t: Array, t: Array) -> Rows:
    steps = np.diff(truth_t)
    longest = max(MAX_HOLE_S, MAX_HOLE_PERIODS * float(np.median(steps)))
    step = steps[np.clip(np.searchsorted(truth_t, t) - 1, 0, len(steps) - 1)]
    inside = (t >= truth_t[0]) & (t <= truth_t[-1])
    return np.asarray(inside & (step <= longest) | np.isin(t, truth_t))


def _true_attitudes(
    truth_q: Array,
    R_up: Rotation,
    times: tuple[Array, Array],
    ours: Array,
    true_p: Array,
    rows: Rows,
) -> tuple[Array | None, str]:
    """Those of `base_link` at our times, and a note on how they were read. `rows` are one frame."""
    t, readings = times[0], []
    for shift, order in ((0, ""), (-1, "Its quaternions have w first. ")):
        q = quat.product(
            R_up, quat.normalised(quat.interpolate(*times, np.roll(truth_q, shift, axis=1)))
        )
        R_body, misfit = as_base_link(t[rows], ours[rows], true_p[rows], q[rows])
        if R_body:
            swapped = "Its body's axes were swapped to be base_link's." * (R_body.angle() > 0.1)
            # An aircraft that never turns fits both orders, and the plainer reading wins.
            readings.append(
                (misfit + R_body.angle() / 100, quat.product(q, R_body), order + swapped)
            )
    if not readings:
        return None, "Its attitudes are not those of the odometry's base_link, and are left out."
    return min(readings, key=lambda reading: reading[0])[1:]


def _check_units(truth: Track, p: Array, true_p: Array) -> None:
    size, true_size = (float(np.linalg.norm(points.std(axis=0))) for points in (p, true_p))
    if size > MIN_SIZE and true_size > MAX_SIZE_RATIO * size:
        raise InputError(
            f"{truth.name}: its path is {true_size / size:.0f} times as large as the odometry's; "
            "give it in metres, or name the unit in the header, as x [mm]"
        )


def _after_best_alignment(p: Array, true_p: Array) -> Array:
    """The errors that no rotation and shift can remove: `evo_ape --align`."""
    p, true_p = p - p.mean(axis=0), true_p - true_p.mean(axis=0)
    return np.asarray(p @ quat.best_rotation(true_p.T @ p).T - true_p)


def _relative_errors(p: Array, q: Array, true_p: Array, true_q: Array) -> Array:
    """The error over each metre of our path, as in `evo_rpe --delta 1 --delta_unit m`."""
    ends, travelled = [], 0.0
    for index, step in enumerate(np.linalg.norm(np.diff(p, axis=0), axis=1).tolist(), 1):
        travelled += step
        if travelled >= STRETCH:
            ends.append(index)
            travelled = 0.0

    def moves(p: Array, q: Array) -> Array:
        return quat.apply(quat.inverse(q[ends[:-1]]), np.diff(p[ends], axis=0))

    return moves(p, q) - moves(true_p, true_q)


def _rms(errors: list[Array]) -> float | None:
    count = sum(map(len, errors))
    return math.sqrt(sum(float((part**2).sum()) for part in errors) / count) if count else None


def _write(folder: Path, t: Array, poses: Array, errors: Array) -> dict[str, Envelope]:
    with ExitStack() as stack:
        truth = Table(stack, folder / TRUTH, POSE_COLUMNS, POSE_COLUMNS[:3], tum=True)
        error = Table(stack, folder / ERRORS, POSE_COLUMNS[:3], POSE_COLUMNS[:3])
        for seconds, pose, difference in zip(t, poses, errors, strict=True):
            truth.add(nanoseconds(seconds), pose.tolist())
            error.add(nanoseconds(seconds), difference.tolist())
    return {TRUTH: truth.envelope, ERRORS: error.envelope}
