"""What an autopilot's log shows by itself: the vision's link, its fusion, and how the flight ended.

Only the time armed is judged; or all of a log that is never armed. Times are from the log's start.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...geometry import Array
from .. import quaternions as quat
from ..logs import Log, Series
from ..logs.log import POSITION, ROTATION
from .findings import Finding, Kind
from .series import Source
from .streams import MIN_RATES_HZ

# A stall is longer than both of these. EKF2 counts a pose as missing after the first.
STALL_S, STALL_PERIODS = 0.2, 2.5
# Both autopilots ride out less than this: seconds at once, and the part of the time in all.
MAX_OUTAGE_S, MAX_OUTAGE_PART = 1.0, 0.1
MAX_TILT_DEG = 60.0  # where PX4's failure detector trips by default
NOTABLE_YAW_DEG = 10.0
STEP_S = 0.05  # of the grid on which flags are timed
# Bits of PX4's SDLOG_PROFILE. The first logs every pose, unless the second thins them.
ESTIMATOR_REPLAY, COMPUTER_VISION = 1 << 1, 1 << 7
SEE_REPORT = "replay's report has the plots"


class LoggedFlight:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._stall_s = max(STALL_S, STALL_PERIODS * min(log.vision.period(), MAX_OUTAGE_S))
        t = np.arange(log.start, log.end + STEP_S, STEP_S)
        armed = log.armed.held(t)[:, 0] > 0 if log.armed else t < 0
        self._armed = log.armed if armed.any() else Series()
        self._t = t[self._judged(t)]
        self._fused = log.fused.held(self._t)[:, 0] > 0 if log.fused else self._t < 0

    def _judged(self, t: Array) -> NDArray[np.bool_]:
        return self._armed.held(t)[:, 0] > 0 if self._armed else np.full(len(t), True)

    def _at(self, t: float) -> str:
        return f"{t - self._log.start:.1f} s"

    @property
    def fused(self) -> bool:
        return bool(self._fused.any())

    @property
    def has_vision(self) -> bool:
        """Whether the autopilot got any, logged or not."""
        return bool(self._log.vision) or self.fused

    @cached_property
    def stalls(self) -> Array:
        """Rows of start and length. The logger's own holes and the time disarmed do not count."""
        log = self._log
        if not log.vision:
            return np.empty((0, 2))
        edges = np.concatenate([[log.start], log.vision.t, [log.end]])
        steps = np.diff(log.imu.t)
        logged = ~np.isin(log.imu.t[:-1], log.holes()[:, 0]) & self._judged(log.imu.t[:-1])
        lengths = np.diff(np.interp(edges, log.imu.t, np.append(0, np.cumsum(steps * logged))))
        rows = lengths > self._stall_s
        return np.column_stack([edges[:-1][rows].clip(self._t[0]), lengths[rows]])

    def _spans(self, flags: NDArray[np.bool_]) -> Array:
        """Rows of start and length, for the runs of true in flags on the grid."""
        first, after = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).T
        return np.column_stack([self._t[first], (after - first) * STEP_S])

    def _too_long(self, spans: Array) -> str:
        """Their description, or "" if an autopilot rides them out."""
        start, longest = max(spans.tolist(), key=lambda span: span[1], default=(0, 0))
        total, judged = spans[:, 1].sum(), len(self._t) * STEP_S
        if longest <= MAX_OUTAGE_S and total <= MAX_OUTAGE_PART * judged:
            return ""
        worst = f"for {longest:.1f} s from {self._at(start)}"
        many = f"{len(spans)} times, for {total:.1f} s of the {judged:.0f} s, at worst {worst}"
        return many if len(spans) > 1 else worst

    @property
    def rate_hz(self) -> float | None:
        """Between stalls. None where the logger thinned the poses."""
        steps = np.diff(self._log.vision.t)
        usual = steps[steps <= self._stall_s]
        return float(len(usual) / usual.sum()) if self._log.every_pose and usual.sum() else None

    def link_findings(self) -> Iterator[Finding]:
        if stalls := self._too_long(self.stalls):
            fix = "its source stopped, as ours does on a fault, or the link did, as Wi-Fi does"
            yield Finding(Kind.STALLS, f"the vision stopped reaching the autopilot {stalls}", fix)
        if self.rate_hz and self.rate_hz < (least := MIN_RATES_HZ[Source.ODOMETRY]):
            detail = f"the vision came at only {self.rate_hz:.1f} Hz"
            yield Finding(Kind.LOW_RATE, detail, f"send it at {least:g} Hz or more")

    def fusion_findings(self, advice: str, set_up_for_vision: bool) -> Iterator[Finding]:
        """`advice` is that on the parameters. A log without the estimator's flags shows nothing."""
        log = self._log
        if not (log.fused and (self.has_vision or set_up_for_vision)):
            return
        if not self.fused:
            got = "got the vision, and" if log.vision else "is set up for vision, but"
            fix = advice or "check that the vision is sent, and reaches it"
            yield Finding(Kind.NOT_FUSED, f"the autopilot {got} never used it", fix)
            return
        if unused := self._too_long(self._spans(~self._fused)):
            fix = "it does so when the vision stalls, or disagrees with its IMU"
            yield Finding(Kind.NOT_FUSED, f"the autopilot flew without the vision {unused}", fix)
        if log.innovation:
            distance, ratio = log.innovation.held(self._t).T
            refused = self._fused & (ratio > 1)
            if rejected := self._too_long(self._spans(refused)):
                apart = f"They were up to {distance[refused].max():.1f} m apart"
                detail = f"the autopilot's estimator disbelieved the vision {rejected}. {apart}"
                yield Finding(Kind.REJECTED, detail, SEE_REPORT)

    def crash(self) -> Finding | None:
        attitude = self._log.attitude[self._judged(self._log.attitude.t)]
        up = quat.apply(attitude.values, np.array([[0.0, 0.0, 1.0]]))[:, 2]
        tilt = np.degrees(np.arccos(up.clip(-1, 1)))
        if not (tilt > MAX_TILT_DEG).any():
            return None
        how = "and ended upside down" if tilt[-1] > 90 else f"by up to {np.nanmax(tilt):.0f}°"
        when = self._at(attitude.t[np.argmax(tilt > MAX_TILT_DEG)])
        detail = f"at {when} the aircraft tipped over, {how}"
        return Finding(Kind.CRASH, detail, "look for the cause just before that time")

    def notes(self) -> Iterator[str]:
        log = self._log
        if not self.has_vision:
            yield "the log shows no vision in use, so only the autopilot's own estimate is judged"
        if log.autopilot == "px4" and not log.every_pose:
            profile = (
                int(log.parameters.get("SDLOG_PROFILE", 1)) & ~COMPUTER_VISION | ESTIMATOR_REPLAY
            )
            held = "only samples" if log.vision else "none"
            fix = f"to log them all, set SDLOG_PROFILE to {profile} and reboot"
            yield f"the log holds {held} of the vision's poses; {fix}"
        elif not log.vision:
            yield "ArduPilot logs each pose that it gets, as VISP, once VISO_TYPE is set"
        if (yaw := self._yaw_difference_deg()) > NOTABLE_YAW_DEG:
            yield f"the autopilot's heading is {yaw:.0f}° from the vision's"
        if log.armed and log.armed.values[-1, 0]:
            yield "the log ends while armed: the power failed, or the file is cut short"

    def _yaw_difference_deg(self) -> float:
        vision = self._log.vision
        if not vision:
            return 0.0
        vision = vision[
            self._judged(vision.t) & np.isfinite(vision.values[:, ROTATION]).all(axis=1)
        ]
        theirs = quat.yaw_part(self._log.attitude.held(vision.t))
        turns = quat.increments(quat.yaw_part(vision.values[:, ROTATION]), theirs)
        return float(np.degrees(np.median(abs(turns[:, 2])))) if vision else 0.0

    def top_speed(self) -> float:
        """Of the estimate, over a second, and leaving out its few jumps."""
        later, now = (self._log.estimate.held(self._t + s)[:, POSITION] for s in (1, 0))
        return float(np.nanpercentile(np.linalg.norm(later - now, axis=1), 95))

    def figures(self) -> dict[str, Any]:
        log, lengths = self._log, self.stalls[:, 1]
        return {
            "autopilot": log.autopilot,
            "poses": len(log.vision),
            "rate_hz": self.rate_hz and round(self.rate_hz, 1),
            "stalls": len(lengths) if log.vision else None,
            "longest_stall_s": round(float(lengths.max(initial=0)), 2) if log.vision else None,
            "fused_s": round(float(self._fused.sum() * STEP_S), 1) if log.fused else None,
            "judged_s": round(len(self._t) * STEP_S, 1),
        }


def describe_vision(figures: dict[str, Any]) -> str:
    parts = {
        "poses": "{poses} poses logged",
        "rate_hz": "{rate_hz:g} Hz",
        "stalls": "stalls: {stalls}"
        + ", the longest {longest_stall_s:g} s" * bool(figures["stalls"]),
        "fused_s": "fused for {fused_s:g} s of {judged_s:g} s",
    }
    return "; ".join(
        text.format(**figures) for key, text in parts.items() if figures[key] is not None
    )
