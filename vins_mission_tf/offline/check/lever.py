"""Finds where an IMU sits on the odometry's body S, and the odometry's scale.

The IMU, I, is at p_WS / scale + R_WS p_SI, and its accelerometer measures the second derivative
of that. With D the second difference over three poses, and f the specific force:

    D[∬ R_WI f] = D[p_WS] / scale + D[R_WI] p_SI + (gravity, bias and small calibration errors)

This is linear in 1 / scale and in p_SI, here in the IMU's axes, so least squares solves it.
"""

import math
from itertools import permutations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...geometry import Array, Rotation
from .. import quaternions as quat
from .series import Series

# The time between the three poses. Turning is quick, so a short step shows the lever arm best.
# Travel is slow, and a long step lifts it above the noise of the poses.
SHORT_STEP_S, LONG_STEP_S = 0.25, 0.6
# Gravity is fitted anew for each section, because an odometry's world may tilt or restart.
SECTION_S = 2.5
MIN_SECTIONS = 3
MAX_IMU_HOLE_S = 0.06
# Windows overlap, so this many count as one independent sample.
CORRELATION = 3
FIRST_NOISE, MIN_NOISE = 0.1, 1e-4  # m/s²: the first guess, and a floor against division by zero

# Priors, as standard deviations. The first is so wide that it has no effect on the result.
PRIOR_PLACE = 1.0  # m
PRIOR_BIAS = 0.5  # m/s², of an uncalibrated accelerometer
PRIOR_MISALIGNMENT = 0.03  # rad, between the IMU and the odometry
PRIOR_TIME_OFFSET = 0.01  # s
PRIOR_SCALE = 0.05  # of stereo or inertial odometry; used where the motion shows less
PRIORS = np.repeat([PRIOR_PLACE, PRIOR_BIAS, PRIOR_MISALIGNMENT, PRIOR_TIME_OFFSET], [3, 3, 3, 1])

# Floors that no motion can lower: a raw IMU's gain is off by a percent or two.
MIN_SCALE_SIGMA = 0.015
MIN_PLACE_SIGMA = 0.005  # m
# Below this, the poses and the accelerometer have too little in common to give a scale.
MIN_AGREEMENT = 0.7
# Other axes are named if they leave less than this part of the squared misfit.
MAX_AXES_MISFIT = 0.15


class Scale(NamedTuple):
    """The odometry's metres per true metre. `sigma` is infinite where nothing shows it."""

    value: float
    sigma: float


class Lever(NamedTuple):
    """`p_SI` is the IMU's place from S's origin, in the IMU's axes and in true metres."""

    p_SI: Array
    covariance: Array
    scale: Scale
    position_axes: str = ""
    """What the positions' x, y and z should be, such as "y, x, -z", if they are not so."""


class _Equations(NamedTuple):
    """For each window of three poses: its section, and three rows in W.

    The columns are the acceleration by the IMU, that by the odometry, and the terms of `PRIORS`.
    """

    section: NDArray[np.intp]
    rows: Array


def measure_lever(odometry: Series, imu: Series, R_SI: Rotation, offset_s: float) -> Lever | None:
    """`offset_s` takes the odometry's stamps to the IMU's. None if they overlap too briefly."""
    short, long = (
        _equations(odometry, imu, R_SI, offset_s, step) for step in (SHORT_STEP_S, LONG_STEP_S)
    )
    if short is None:
        return None
    scales = [_fit(equations, None).scale for equations in (short, long) if equations]
    lever = _fit(short, min(scales, key=lambda scale: scale.sigma))
    return lever._replace(position_axes=_position_axes(long or short))


def _position_axes(equations: _Equations) -> str:
    """Tries every swap and change of sign, for one that fits the accelerometer far better."""
    weights = _usual(equations)
    rows = _without_gravity(equations, weights)[weights > 0]
    by_imu, by_odometry = rows[:, :, 0], rows[:, :, 1]
    misfits = {
        ", ".join(
            "-" * (sign < 0) + "xyz"[axis] for sign, axis in zip(signs, order, strict=True)
        ): float(((by_odometry[:, order] * signs - by_imu) ** 2).sum())
        for order in permutations(range(3))
        for signs in product((1, -1), repeat=3)
    }
    best = min(misfits, key=misfits.__getitem__)
    clear = misfits[best] < MAX_AXES_MISFIT * min(misfits["x, y, z"], float((by_imu**2).sum()))
    return best if clear else ""


def _usual(equations: _Equations) -> Array:
    """Weights of 0 and 1. A jump or a restart of the odometry must not pull a fit."""
    size = np.linalg.norm(equations.rows[:, :, 1], axis=1)
    return np.asarray(size <= 3 * np.percentile(size, 90), float)


def _fit(equations: _Equations, scale: Scale | None) -> Lever:
    """Iteratively reweighted least squares. Without a `scale`, it finds that too."""
    weights, noise = _usual(equations), FIRST_NOISE
    for _ in range(6):
        rows = _without_gravity(equations, weights)
        weighted = rows * np.sqrt(weights)[:, None, None]
        lever, to_residual = _solve(_Equations(equations.section, weighted), noise, scale)
        errors = np.linalg.norm(rows @ to_residual, axis=1)
        # The windows with most motion set the usual error, or a long rest would reject them.
        motion = np.linalg.norm(rows[:, :, 0], axis=1)
        usual = np.median(errors[motion >= np.percentile(motion, 75)]) + MIN_NOISE
        weights = 1 / (1 + (errors / (3 * usual)) ** 4)
        noise = math.sqrt(weights @ errors**2 / weights.sum() / 3) + MIN_NOISE
    return lever


def _equations(
    odometry: Series, imu: Series, R_SI: Rotation, offset_s: float, step_s: float
) -> _Equations | None:
    t = odometry.t + offset_s
    middle = odometry.every_tenth_second()
    first = np.maximum(np.searchsorted(t, t[middle] - step_s + 0.01) - 1, 0)
    last = np.minimum(np.searchsorted(t, t[middle] + step_s - 0.01), len(t) - 1)
    poses = np.array([first, middle, last])
    steps = np.diff(t[poses], axis=0)
    usable = ((steps > step_s / 2) & (steps < 2 * step_s)).all(axis=0)
    usable &= imu.covers(t[first], t[last], max(MAX_IMU_HOLE_S, 2.5 / imu.rate_hz()))
    sections, section = np.unique(t[middle[usable]] // SECTION_S, return_inverse=True)
    if len(sections) < MIN_SECTIONS:
        return None
    poses, (before, after) = poses[:, usable], steps[:, usable]
    times = t[poses]
    stencil = np.array([1 / before, -1 / before - 1 / after, 1 / after]) * 2 / (before + after)

    def second_difference(values: Array) -> Array:
        return np.asarray(np.einsum("kn,kn...->n...", stencil, values))

    # G does not turn. The gyro gives the IMU's attitude in it, also between two poses.
    q_WI = quat.product(odometry.values[:, 3:7], R_SI)
    rate, force = imu.values[:, :3], imu.values[:, 3:]
    turned = quat.integral(imu.t, rate)
    by_gyro = quat.interpolate(times[2], imu.t, turned) - quat.interpolate(times[1], imu.t, turned)
    bias = np.median((by_gyro - quat.increments(*q_WI[poses[1:]])) / after[:, None], axis=0)
    q_GI = quat.accumulate(np.diff(turned - imu.t[:, None] * bias, axis=0))
    R_GI = quat.matrices(q_GI)
    R_GI_at_poses = np.array(
        [quat.matrices(quat.normalised(quat.interpolate(at, imu.t, q_GI))) for at in times]
    )
    R_WI = quat.matrices(q_WI[poses[1]])
    R_WG = R_WI @ R_GI_at_poses[1].transpose(0, 2, 1)

    def mean_over_window(values: Array) -> Array:
        return np.asarray(R_WG @ second_difference(_double_integral(imu.t, values, times)))

    by_imu = mean_over_window(R_GI @ force[:, :, None])[:, :, 0]
    misalignment = np.cross(R_WI, by_imu[:, :, None], axis=1)
    rate_then = quat.interpolate(times[1], imu.t, rate) - bias
    columns = [
        by_imu,
        second_difference(odometry.values[poses, :3]),
        R_WG @ second_difference(R_GI_at_poses),  # the IMU's place
        mean_over_window(R_GI),  # the accelerometer's bias
        misalignment,
        misalignment @ rate_then[:, :, None],  # a time offset
    ]
    return _Equations(section, np.dstack(columns))


def _double_integral(t: Array, values: Array, at: Array) -> Array:
    """Of a series of matrices, from its start to each of the times `at`."""
    once = quat.integral(t, values)
    index = np.searchsorted(t, at) - 1
    dt = (at - t[index])[..., None, None]
    return np.asarray(quat.integral(t, once)[index] + once[index] * dt + values[index] * dt**2 / 2)


def _without_gravity(equations: _Equations, weights: Array) -> Array:
    """Takes each section's mean out of each column, which is the same as fitting gravity there."""
    section, rows = equations
    weights = weights[:, None, None] + 1e-9
    return np.asarray(rows - (_sums(weights * rows, section) / _sums(weights, section))[section])


def _solve(equations: _Equations, noise: float, scale: Scale | None) -> tuple[Lever, Array]:
    """The lever, and the factors that turn a row into its residual."""
    section, rows = equations
    sides, terms = rows[:, :, :2], rows[:, :, 2:]
    variance = CORRELATION * noise**2
    inverse = np.linalg.inv(np.einsum("nij,nik->jk", terms, terms) + np.diag(variance / PRIORS**2))
    fitted = inverse @ np.einsum("nij,nik->jk", terms, sides)
    by_imu, by_odometry = (sides - terms @ fitted).transpose(2, 0, 1)
    scale = scale or _scale(by_imu, by_odometry, section)
    known = scale.sigma < PRIOR_SCALE or abs(scale.value - 1) > 3 * scale.sigma
    used, used_sigma = scale if known else Scale(1.0, PRIOR_SCALE)
    mix = np.array([1.0, -1 / used])
    factors = np.append(mix, -fitted @ mix)

    # Real errors last for seconds. So the covariance also holds each section's pull on the
    # result (a cluster-robust estimate), and not only the noise.
    pulls = _sums(np.einsum("nij,ni->nj", terms, rows @ factors), section) @ inverse
    through_scale = fitted[:3, 1] * used_sigma / used**2
    covariance = (
        (variance * inverse + pulls.T @ pulls)[:3, :3]
        + np.outer(through_scale, through_scale)
        + MIN_PLACE_SIGMA**2 * np.eye(3)
    )
    return Lever((fitted @ mix)[:3], covariance, scale), factors


def _scale(by_imu: Array, by_odometry: Array, section: NDArray[np.intp]) -> Scale:
    """The ratio of two accelerations, both noisy, and its uncertainty."""
    imu, odometry = float((by_imu**2).sum()), float((by_odometry**2).sum())
    agreement = float((by_imu * by_odometry).sum()) / (math.sqrt(imu * odometry) + 1e-12)
    if agreement < MIN_AGREEMENT:
        return Scale(1.0, math.inf)
    # If all the noise were on one side, the scale would be this times `agreement`, or this
    # divided by it. Which side has it is not known, so that range adds to the uncertainty.
    scale = math.sqrt(odometry / imu)
    pulls = _sums((by_odometry**2 / odometry - by_imu**2 / imu).sum(axis=1) / 2, section)
    return Scale(scale, scale * math.hypot((1 / agreement - 1) / 2, *pulls, MIN_SCALE_SIGMA))


def _sums(values: Array, section: NDArray[np.intp]) -> Array:
    return np.add.reduceat(values, np.flatnonzero(np.diff(section, prepend=-1)))
