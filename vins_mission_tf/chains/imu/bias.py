"""What windows of samples reveal: whether an IMU can be believed, its noise, and its biases."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...geometry import Rotation, Vector
from ...geometry.conventions import G
from ...geometry.rotation import mean_rotation
from ...geometry.vector import UP, ZERO, add_scaled, lerp, norm, vector
from ...samples import SECOND, Attitude
from ..sensors import QUIET_FORCE, QUIET_RATE, ImuSpec

MAX_ERROR_AT_REST = 1.3
MAX_ERROR_IN_MOTION = 3.0
MAX_TURN_AT_REST = math.radians(0.6)
MAX_RATE_BIAS = 0.15
# A steady acceleration looks like rest to an IMU, so unconfirmed rest may move a bias only so far.
MAX_UNCONFIRMED_CHANGE = 0.12
PRIOR_SIGMA, DRIFT_SIGMA = 0.3, 0.003


class Window(NamedTuple):
    """Figures of a second or so, in B's axes. A noise is what is left between adjacent samples."""

    size: int
    dt: float
    rate: Vector
    force: Vector
    up: Vector
    force_spread: float
    rate_noise: float
    force_noise: float
    steady: bool
    quiet: bool

    @staticmethod
    def of(
        rows: Sequence[float], duration: int, attitudes: Sequence[Attitude], R_BI: Rotation
    ) -> "Window":
        """`rows` holds the rate and force of one sample after another, in the IMU's axes."""
        data = np.array(rows).reshape(-1, 6)
        count, centre = len(data), data.mean(axis=0)
        rate_spread, force_spread = np.sqrt(data.var(axis=0).reshape(2, 3).mean(axis=1)).tolist()
        noise = np.sqrt((np.diff(data, 2, axis=0) ** 2).mean(axis=0).reshape(2, 3) / 6)
        rate, force = R_BI.apply(vector(centre[:3])), R_BI.apply(vector(centre[3:]))
        trend = 2 * math.dist(data[: count // 2, 3:].mean(axis=0), centre[3:])
        ends = [attitudes[index].R_AB for index in (0, len(attitudes) // 2, -1)]
        steady = (
            trend < 0.03 + 7 * force_spread / math.sqrt(count)
            and max(map(ends[0].angle_to, ends)) < MAX_TURN_AT_REST
            and norm(rate) < MAX_RATE_BIAS
        )
        return Window(
            size=count,
            dt=duration / SECOND / (count - 1),
            rate=rate,
            force=force,
            up=mean_rotation([a.R_AB for a in attitudes]).inverse().apply(UP),
            force_spread=force_spread,
            rate_noise=float(noise[0].max()),
            force_noise=float(noise[1].min()),
            steady=steady,
            quiet=force_spread < QUIET_FORCE and rate_spread < QUIET_RATE,
        )


class Bias:
    def __init__(self, spec: ImuSpec) -> None:
        self._spec = spec
        self.force_B, self.rate_B = ZERO, ZERO
        self.admitted = False
        self.problem = ""
        self._variance = PRIOR_SIGMA**2
        self._rested = self._refused_at_rest = False

    def examine(self, window: Window, resting: bool | None, whole: bool) -> None:
        """`resting` is VINS's word, if it has one. Only a `whole` window gives a bias."""
        rest = window.steady and (window.quiet if resting is None else resting)
        if rest and self._rested and not resting:
            bias = add_scaled(window.force, window.up, -G)
            rest = math.dist(bias, self.force_B) < MAX_UNCONFIRMED_CHANGE
        still = rest or (window.steady and window.quiet and resting is not False)
        # What was refused at rest stays refused until it passes at rest.
        if rest or not (self.admitted or (self._refused_at_rest and not still)):
            self._judge(window, still)
        if rest and whole and self.admitted:
            self._learn(window)

    def _judge(self, window: Window, rest: bool) -> None:
        tolerance = MAX_ERROR_AT_REST if rest else MAX_ERROR_IN_MOTION
        self.problem = self._spec.gravity_problem(window.force, window.up, tolerance)
        self.admitted, self._refused_at_rest = not self.problem, rest and bool(self.problem)

    def _learn(self, window: Window) -> None:
        prior = self._variance + DRIFT_SIGMA**2
        gain = prior / (prior + window.force_spread**2 / window.size + DRIFT_SIGMA**2)
        self.force_B = lerp(self.force_B, add_scaled(window.force, window.up, -G), gain)
        self.rate_B = lerp(self.rate_B, window.rate, gain)
        self._variance, self._rested = (1 - gain) * prior, True
