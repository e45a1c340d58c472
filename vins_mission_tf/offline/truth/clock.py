"""Puts a truth on the poses' clock. The two must speed up and slow down together."""

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...geometry import Array
from .. import quaternions as quat
from .track import Track

STEP_S, SPEED_SPAN_S = 0.1, 0.5  # of the grid on which speeds are compared
MIN_SPEED_SPREAD = 0.05  # m/s; a steadier flight cannot show the time
# The correlation of the speeds that bears out the file's own times, and that replaces them.
PLAUSIBLE, CONVINCING = 0.7, 0.9
MAX_LENGTH_RATIO = 100  # a unit that makes the truth this much longer or shorter is not its own
# What is tried around the best match: seconds, and the rate of a capture system's clock.
FINE_SHIFTS, FINE_RATES = np.linspace(-0.1, 0.1, 41), np.linspace(-0.003, 0.003, 13)


def on_our_clock(truth: Track, t: Array, p: Array, frame: NDArray[np.intp]) -> tuple[Array, str]:
    """The truth's times in seconds, and a note if they had to be found from the motion."""
    grid = np.arange(t[0], t[-1], STEP_S)
    # We have no speed at the ends, in a hole, or across a new latch.
    breaks = np.concatenate(
        [[0, 1], (np.diff(t) > SPEED_SPAN_S) | (np.diff(frame) != 0), [1]]
    ).cumsum()
    first, last = (np.searchsorted(t, grid + side * SPEED_SPAN_S / 2) for side in (-1, 1))
    ours = np.where(breaks[first] == breaks[last + 1], _speeds(grid, t, p), np.nan)
    units = [unit or float(np.median(np.diff(t))) for unit in truth.units_s]
    stated = min(
        (truth.t * unit for unit in units), key=lambda s: abs(s[[0, -1]] - t[[0, -1]]).sum()
    )
    overlaps = ((t >= stated[0]) & (t <= stated[-1])).sum() > 1
    agreement = _agreement(grid, ours, stated, truth.p) if overlaps else 0.0
    matches = [_search(grid, ours, truth.t * unit, truth.p) for unit in units]
    found, times = max(matches, key=lambda match: match[0])
    far_better = 1 - found < (1 - agreement) / 10 and abs(times - stated).mean() > SPEED_SPAN_S / 2
    if found > CONVINCING and (agreement < PLAUSIBLE or far_better):
        return times, f"Its clock was found from the motion: its first row is at {times[0]:.2f} s."
    if agreement >= PLAUSIBLE:
        return stated, ""
    problem = "it does not move as the odometry does" if overlaps else "they do not overlap"
    raise InputError(
        f"{truth.name}: its times are {truth.t[0]:.15g} to {truth.t[-1]:.15g} and the poses' "
        f"{t[0]:.3f} to {t[-1]:.3f} s, but {problem}, and no shift is sure to fit. Check that it "
        "is of this flight, and stamp it in seconds on the recording's clock"
    )


def _speeds(grid: Array, t: Array, p: Array) -> Array:
    before, after = (quat.interpolate(grid + side * SPEED_SPAN_S / 2, t, p) for side in (-1, 1))
    speeds = np.linalg.norm(after - before, axis=1) / SPEED_SPAN_S
    # A marker that is mistaken for another must not outweigh the flight.
    return np.asarray(speeds.clip(max=np.percentile(speeds, 98) if len(grid) else 0))


def _agreement(grid: Array, ours: Array, times: Array, true_p: Array) -> float:
    """The correlation of the speeds; 1 where ours are too steady to contradict anything."""
    inside = (grid > times[0] + SPEED_SPAN_S) & (grid < times[-1] - SPEED_SPAN_S)
    inside &= np.isfinite(ours)
    if inside.sum() < 2 or ours[inside].std() < MIN_SPEED_SPREAD:
        return 1.0
    theirs = _speeds(grid[inside], times, true_p)
    return float(np.corrcoef(ours[inside], theirs)[0, 1]) if theirs.std() else 0.0


def _search(grid: Array, ours: Array, times: Array, true_p: Array) -> tuple[float, Array]:
    """The best agreement at any shift, and the times for it. 0 if two shifts fit about as well."""
    ratio = (times[-1] - times[0]) / (STEP_S * max(len(grid), 1))
    if len(grid) < 2 or not 1 / MAX_LENGTH_RATIO < ratio < MAX_LENGTH_RATIO:
        return 0.0, times
    theirs = _speeds(np.arange(times[0], times[-1], STEP_S), times, true_p)
    scores = _correlations(ours, theirs)
    best = int(scores.argmax())
    rival = np.delete(scores, np.s_[max(best - 10, 0) : best + 11]).max(initial=0)
    if scores[best] < PLAUSIBLE or 1 - rival < 2 * (1 - scores[best]):
        return 0.0, times
    times = times - times[0] + grid[0] + (best - len(theirs) + 1) * STEP_S
    middle = (max(times[0], grid[0]) + min(times[-1], grid[-1])) / 2
    for _ in range(2):
        for steps, lever in ((FINE_SHIFTS, 1.0), (FINE_RATES, times - middle)):
            tried = (times + step * lever for step in steps)
            times = max(tried, key=lambda each: _agreement(grid, ours, each, true_p))
    return _agreement(grid, ours, times, true_p), times


def _correlations(a: Array, b: Array) -> Array:
    """For each shift of `b` along `a`, as `np.correlate` orders them. 0 for a poor overlap."""
    size, known, a = len(a) + len(b) - 1, np.isfinite(a), np.nan_to_num(a)

    def sums(i: int, j: int) -> Array:
        return np.fft.irfft(np.fft.rfft(known * a**i, size) * np.fft.rfft(b[::-1] ** j, size), size)

    n = np.rint(sums(0, 0)).clip(1)
    mean_a, mean_b = sums(1, 0) / n, sums(0, 1) / n
    var_a, var_b = sums(2, 0) / n - mean_a**2, sums(0, 2) / n - mean_b**2
    usable = (n >= n.max() / 2) & (var_a > MIN_SPEED_SPREAD**2) & (var_b > 1e-9)
    return np.asarray(
        usable * (sums(1, 1) / n - mean_a * mean_b) / np.sqrt(abs(var_a * var_b) + 1e-18)
    )
