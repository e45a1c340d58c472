"""The one way back, after a gap, a jump, a restart or a failed test."""

import math
from collections import deque
from typing import NamedTuple

from ...geometry import Pose, Rotation, Vector
from ...geometry.vector import add_scaled, dot, norm, scale, sub
from ...samples import SECOND
from ...settings.guard import Guard
from . import model
from .bank import FilterBank, PoseTest
from .faults import Fault
from .filter import Filter
from .kalman import ATTITUDE, POSITION
from .model import GATE, KNOWN_VELOCITY, MAX_ANGLE_STEP

# The odometry's velocity is measured over at least this long: three poses at 10 Hz.
_BASELINE = 3 * model.FILTER_PERIOD // 2


class Source(NamedTuple):
    """One pose of the odometry: of its own body, and of the aircraft."""

    stamp: int
    X_WS: Pose
    X_WB: Pose


class Comeback(NamedTuple):
    """How to follow the odometry again.

    `bridged` tells that its world has moved, so that `X_OW` is new and has the coast's variances.
    """

    X_OW: Pose
    bridged: bool
    position_variance: float
    heading_variance: float
    velocity_unproven: bool
    missed_bump: bool


class _Candidate(NamedTuple):
    """A pose that is held back, and where each filter has the aircraft at its stamp."""

    pose: Source
    expected: dict[Filter, Pose]


class Recovery:
    """Lives while the filters coast. `give_up_reason` says why the frame cannot carry on."""

    def __init__(self, bank: FilterBank, level: bool, limits: Guard) -> None:
        self.give_up_reason, self.restarted = "", False
        self._bank, self._level, self._limits = bank, level, limits
        self._window: deque[_Candidate] = deque()
        self._unheard_s: float | None = None
        self._velocity_limit = math.inf

    @property
    def seen_wrong(self) -> bool:
        """Whether its velocity has failed, and it has not restarted since."""
        return self._velocity_limit < math.inf

    def require_restart(self) -> None:
        self._velocity_limit = 0.0

    def after_gap(self, unheard_s: float) -> None:
        """For `unheard_s` of the gap no input arrived, so poses may have been sent and lost."""
        self._window.clear()
        self._unheard_s = unheard_s

    def consider(self, pose: Source, X_OW: Pose, fault: Fault) -> Comeback | None:
        """Tests the odometry's velocity against the coast's. None while it is not taken back."""
        window, stamp = self._window, pose.stamp
        last = _Candidate(pose, {f: f.expect(stamp).motion.X for f in self._bank.filters})
        window.append(last)
        while len(window) > 1 and stamp - window[1].pose.stamp >= _BASELINE:
            window.popleft()
        first = window[0]
        if stamp - first.pose.stamp < _BASELINE:
            return None
        dt = (stamp - first.pose.stamp) / SECOND
        v_W = scale(sub(pose.X_WB.p, first.pose.X_WB.p), 1 / dt)
        unheard_s, self._unheard_s = self._unheard_s, None
        if unheard_s is not None and _began_at_origin(first.pose.X_WS.p, v_W, unheard_s):
            self.restarted, self._velocity_limit = True, math.inf

        judge, test = self._bank.judge(stamp, X_OW @ pose.X_WB)
        variances = judge.kalman.variances[0]
        position_variance, heading_variance = variances[POSITION].mean(), variances[ATTITUDE][2]
        position_unknown = self._bank.position_unknown()
        turned = not self._fits(fault, test, ATTITUDE, MAX_ANGLE_STEP, heading_variance)
        R_OW = self._new_rotation(first, last, judge) if turned else X_OW.R

        v_coast = scale(sub(last.expected[judge].p, first.expected[judge].p), 1 / dt)
        misfit = math.dist(R_OW.apply(v_W), v_coast) if R_OW else math.inf
        sigma = math.sqrt(judge.velocity_variance + 2 * (judge.jitter.sigma / dt) ** 2)
        # A limit that has been failed does not widen, or a runaway would pass just by waiting.
        limit = min(self._velocity_limit, max(KNOWN_VELOCITY, (GATE - 1) * sigma))
        stopped = fault is Fault.RUNAWAY and norm(v_W) < KNOWN_VELOCITY / 2
        bump = stopped and limit > 0 and KNOWN_VELOCITY < misfit < _unseen_bump(judge, stamp)
        if R_OW is None or norm(v_W) > self._limits.max_speed or (misfit > limit and not bump):
            self._velocity_limit = limit if R_OW else self._velocity_limit
            if position_unknown:
                self.give_up_reason = (
                    "it did not recover before the IMUs lost track of the position"
                )
            return None

        unproven = bump or min(sigma, misfit) > KNOWN_VELOCITY
        step = self._limits.max_step
        if bump or (not turned and self._fits(fault, test, POSITION, step, position_variance)):
            return Comeback(X_OW, False, 0.0, 0.0, unproven, bump)
        if position_unknown or (turned and heading_variance > (2 * MAX_ANGLE_STEP) ** 2):
            self.give_up_reason = "it came back in a new world, and no IMU could bridge the gap"
            return None
        X_OW = Pose(sub(first.expected[judge].p, R_OW.apply(first.pose.X_WB.p)), R_OW)
        variance = float(position_variance), float(heading_variance * turned)
        return Comeback(X_OW, True, *variance, unproven, missed_bump=False)

    def _fits(
        self, fault: Fault, test: PoseTest, part: slice, step: float, variance: float
    ) -> bool:
        """The more reason there is to expect a new world, the better the old one must fit."""
        residual = test.residual[part]
        if self.restarted:
            return math.hypot(*residual) <= min(math.sqrt(variance) + step / 16, step)
        if fault is not Fault.GAP:
            return math.hypot(*residual) <= step / 2
        return float((residual * residual / test.limits[part]).sum()) <= 1

    def _new_rotation(self, first: _Candidate, last: _Candidate, judge: Filter) -> Rotation | None:
        """`R_OW` for a world that has turned, or None if no world explains the attitudes."""
        then, R_OW = (one.expected[judge].R @ one.pose.X_WB.R.inverse() for one in (first, last))
        if then.angle_to(R_OW) > MAX_ANGLE_STEP / 2:
            return None
        return Rotation.from_yaw(R_OW.turn_about_z()) if self._level else R_OW


def _unseen_bump(judge: Filter, stamp: int) -> float:
    """The speed, in m/s, that a stop between two of the IMU's samples may have taken away."""
    interval = judge.imu.track.longest_interval(stamp - 2 * SECOND, stamp) if judge.imu else 0
    return model.BUMP_SPEED * min(interval / model.BUMP_TIME, 1.0)


def _began_at_origin(p_WS: Vector, v_W: Vector, unheard_s: float) -> bool:
    """A restarted estimator sends its first pose within a second of leaving its new origin."""
    back = min(max(dot(p_WS, v_W) / (dot(v_W, v_W) or 1.0), 0.0), 1.0 + unheard_s)
    return norm(add_scaled(p_WS, v_W, -back)) < model.MAX_DRIFT * (1 + back * norm(v_W) / 2)
