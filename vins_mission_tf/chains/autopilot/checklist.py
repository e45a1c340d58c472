"""May the aircraft fly? Each line passes, fails with what to do, or cannot be told."""

from collections.abc import Collection, Iterable, Mapping
from enum import Enum
from itertools import pairwise
from typing import Any, NamedTuple

from ...events import Diagnostics, Level, Status
from ...ports import Input, Output, StampedInput
from ...samples import SECOND, Attitude, Imu, Odometry
from ...settings import Settings
from ...settings.link import AutopilotLink, Link
from ..chain import Chain, Every
from ..sensing.sensors import Sensors
from ..verdict import HORIZON_S, Verdict
from .following import Finding, Following
from .parameters import Audit

# In Hz. Below these the pose goes stale, the attitude cannot be matched, and nothing is predicted.
LEAST_RATES: dict[type, float] = {Odometry: 5, Attitude: 10, Imu: 20}
RATE_TOLERANCE = 0.9
# No link takes this long, so stamps that are further from our clock are on another one.
MAX_LINK_DELAY = SECOND // 2
MILLISECOND = SECOND // 1000


class Mark(Enum):
    PASS = "pass"
    UNKNOWN = "unknown"
    FAIL = "fail"


class Line(NamedTuple):
    mark: Mark
    text: str


NO_FEED = Line(Mark.UNKNOWN, "autopilot.feed is none, so it flies by its own estimate")


def pose_line(verdict: Verdict) -> Line:
    return Line(Mark.PASS, "ready") if verdict.ready else Line(Mark.FAIL, verdict.reason)


def rates_line(inputs: Iterable[Input[Any]], now: int) -> Line:
    rates, faults = [], []
    for port in inputs:
        if port.optional or port.kind not in LEAST_RATES or not isinstance(port, StampedInput):
            continue
        if not (port.heard_within(SECOND, now) and port.period):
            faults.append(port.silence(now))
            continue
        rate, least = SECOND / port.period, LEAST_RATES[port.kind]
        rates.append(f"{port.topic} {rate:.0f} Hz")
        if rate < RATE_TOLERANCE * least:
            faults.append(f"{port.topic} comes at {rate:.0f} Hz; stream it at {least} Hz or more")
    return Line(Mark.FAIL, ". ".join(faults)) if faults else Line(Mark.PASS, ", ".join(rates))


def sync_line(settings: Settings, link: AutopilotLink, sensors: Sensors, now: int) -> Line:
    port = sensors.attitude
    if not port.heard_within(SECOND, now):
        return Line(Mark.UNKNOWN, "no attitude shows the autopilot's clock")
    if settings.autopilot.stamps == "receipt":
        return Line(Mark.UNKNOWN, "the autopilot's messages are stamped on arrival, as asked")
    if abs(delay := port.clock.delay) > MAX_LINK_DELAY:
        return Line(
            Mark.UNKNOWN if settings.autopilot.feed == "none" else Mark.FAIL,
            f"the autopilot's stamps are {abs(delay) / SECOND:.3g} s from our clock; "
            "check MAVROS's timesync_mode, PX4's UXRCE_DDS_SYNCT, or use_sim_time",
        )
    # Once MAVROS uses the autopilot's stamps, they lie whole milliseconds apart.
    recent = sensors.attitudes.between(port.stamp - SECOND, port.stamp)
    own_stamps = any((b.stamp - a.stamp) % MILLISECOND == 0 for a, b in pairwise(recent))
    if link.kind is Link.MAVROS and not own_stamps:
        return Line(
            Mark.UNKNOWN,
            "MAVROS still stamps on arrival; wait a minute after each boot. "
            "It never settles if a round trip takes over 10 ms",
        )
    return Line(Mark.PASS, f"the attitude arrives {delay / MILLISECOND:.0f} ms after its stamp")


def bound_line(verdict: Verdict) -> Line:
    if verdict.warnings:
        return Line(Mark.FAIL, ". ".join(verdict.warnings.values()))
    if verdict.bound is None:
        return Line(Mark.UNKNOWN, "it is stated once the pose has been followed for some seconds")
    sideways, vertical = (f"{b.distance:.3g} m ({b.witness})" for b in verdict.bound)
    return Line(
        Mark.PASS,
        f"in {HORIZON_S:.0f} s an unseen fault can add {sideways} sideways, {vertical} in height",
    )


def feed_line(settings: Settings, feed: Output[Any], tf_frames: Collection[str]) -> Line:
    autopilot = settings.autopilot
    if autopilot.feed == "mavros" and {"_ned", "_frd"} <= {name[-4:] for name in tf_frames}:
        needed = {"odom_frame": autopilot.odom_frame + "_ned"}
        needed["base_link_frame"] = autopilot.base_link_frame + "_frd"
        for key, frame in needed.items():
            if frame not in tf_frames:
                advice = f"set autopilot.{key} to MAVROS's {key}_id"
                return Line(Mark.FAIL, f"TF lacks {frame}, so MAVROS sends garbage; {advice}")
    if not feed.wanted():
        needs = "mavros_extras" if autopilot.feed == "mavros" else "the XRCE-DDS agent"
        return Line(Mark.UNKNOWN, f"nothing is seen to read {feed.topic}; it needs {needs}")
    return Line(Mark.PASS, f"{feed.topic} has a reader")


def following_line(finding: Finding) -> Line:
    following, advice = finding
    if following is Following.FOLLOWS:
        return Line(Mark.PASS, following.value)
    fails = advice and following is not Following.NO_POSE
    return Line(Mark.FAIL if fails else Mark.UNKNOWN, advice or following.value)


def parameters_line(audit: Audit | None) -> Line:
    if audit is None:
        return Line(Mark.UNKNOWN, "DDS does not show them; load config/autopilot/px4.params")
    if audit.wrong:
        return Line(Mark.FAIL, ". ".join(audit.wrong.values()))
    if not audit.complete:
        return Line(Mark.UNKNOWN, f"MAVROS has not given {', '.join(audit.unread) or 'them'} yet")
    return Line(Mark.PASS, f"{audit.autopilot}'s fit the feed")


def failures(lines: Mapping[str, Line]) -> str:
    return ", ".join(name for name, line in lines.items() if line.mark is Mark.FAIL)


class Checklist:
    """Publishes the answer at each update, and the lines once a second and on each change."""

    def __init__(self, chain: Chain) -> None:
        self._ready: Output[bool] = chain.add_output(
            Output("mission/ready_to_fly", "std_msgs/msg/Bool")
        )
        self._lines: Output[Diagnostics] = chain.add_output(
            Output("mission/checklist", "diagnostic_msgs/msg/DiagnosticArray")
        )
        self._timer, self._failed = Every(SECOND), ""

    def wanted(self) -> bool:
        return self._ready.wanted() or self._lines.wanted()

    def publish(self, lines: Mapping[str, Line], now: int) -> None:
        before, self._failed = self._failed, failures(lines)
        self._ready.send(not self._failed)
        if self._lines.wanted() and (self._timer.due(now) or before != self._failed):
            values = {name: f"{line.mark.value}: {line.text}" for name, line in lines.items()}
            status = Status(Level.OK, "READY TO FLY", values)
            if self._failed:
                status = Status(Level.ERROR, f"NOT READY: {self._failed}", values)
            self._lines.send(Diagnostics(now, self._ready.topic, status))
