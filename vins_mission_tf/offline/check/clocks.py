"""Whose stamps are wrong, and how late the odometry is."""

import numpy as np

from ...settings.link import AutopilotLink, Link
from .case import Case
from .evidence import Evidence
from .findings import Finding, Kind
from .series import Series, Source

UNRELATED_S = 3.0  # stamps of one moment that lie further apart are on different clocks
MAX_OFFSET_ERROR_S = 0.015  # at 5 m/s, this moves the pose by 7.5 cm
# A serial link may delay messages by this much, so a smaller gap says nothing about the stamps.
USUAL_LINK_DELAY_S = 0.05
# No serial link is as quick as the first of these, or as slow as the second.
ON_ARRIVAL_S, MAX_LINK_DELAY_S = 0.0015, 0.25
BY_RECEIPT = {"autopilot.stamps": "receipt"}


def autopilot_clock(odometry: Series, attitude: Series, claimed_offset_s: float) -> Finding | None:
    """The autopilot is at fault if its receipt times fit the odometry, and its stamps do not."""
    delay = attitude.delay_s()
    if abs(delay) < USUAL_LINK_DELAY_S:
        return None
    evidence = Evidence({Source.ODOMETRY: odometry, Source.ATTITUDE: attitude})
    mismatch = evidence.offset_s - claimed_offset_s
    if abs(mismatch + delay) > abs(mismatch) / 2:
        return None
    side = "behind" if delay > 0 else "ahead of"
    detail = f"the stamps of {attitude.port.topic} are {abs(delay):.3g} s {side} this computer"
    kind = Kind.UNRELATED_CLOCKS if abs(delay) > UNRELATED_S else Kind.AUTOPILOT_CLOCK
    return Finding.of_settings(kind, detail, BY_RECEIPT)


def imu_clock(imu: Series, attitude: Series) -> Finding | None:
    apart = abs(imu.delay_s() - attitude.delay_s())
    if apart <= UNRELATED_S:
        return None
    detail = f"{imu.port.topic} and {attitude.port.topic} are on clocks {apart:.3g} s apart"
    return Finding(Kind.UNRELATED_CLOCKS, detail, "synchronise them")


def unsettled_time_sync(case: Case, offset_s: float | None) -> Finding | None:
    """Until its time sync has settled, MAVROS stamps on arrival: late by the link's delay."""
    attitude = case.evidence.series[Source.ATTITUDE]
    excess = 0.0 if offset_s is None else offset_s - case.rig.time_offset
    delays = (attitude.receipt - attitude.t)[: round(attitude.rate_hz())]
    on_arrival = (
        abs(np.median(delays)) < ON_ARRIVAL_S and case.settings.autopilot.stamps != "receipt"
    )
    through_mavros = AutopilotLink.from_settings(case.settings).kind is Link.MAVROS
    if not (on_arrival and through_mavros and MAX_OFFSET_ERROR_S < excess < MAX_LINK_DELAY_S):
        return None
    detail = (
        f"{attitude.port.topic} is stamped on arrival, as it is until MAVROS's time sync has "
        f"settled. So the {excess * 1000:.0f} ms between it and the odometry may be the link's "
        "delay, and not the odometry's offset"
    )
    fix = (
        "let MAVROS run for a minute, and record again. If it had, on a link as quick as USB, "
        f"set vins.time_offset to {offset_s:.4f}"
    )
    return Finding(Kind.TIME_SYNC, detail, fix)


def odometry_clock(case: Case, offset_s: float | None) -> Finding | None:
    """`offset_s` is the measured offset, if the motion shows it."""
    topic, claimed = case.evidence.series[Source.ODOMETRY].port.topic, case.rig.time_offset
    unrelated = abs(case.evidence.offset_s - claimed) > UNRELATED_S
    if offset_s is None:
        detail = f"{topic} and the attitude are on clocks {abs(case.evidence.offset_s):.3g} s apart"
        return Finding(Kind.UNRELATED_CLOCKS, detail, "synchronise them") if unrelated else None
    if abs(offset_s - claimed) <= MAX_OFFSET_ERROR_S:
        return None
    detail = f"the stamps of {topic} need a time offset of {offset_s:.3f} s, not {claimed:g} s"
    fix, changes = f"vins.time_offset: {offset_s:.4f}", {"vins.time_offset": offset_s}
    if unrelated:
        fix += " (for this recording only; synchronise the clocks before you fly)"
        return Finding(Kind.UNRELATED_CLOCKS, f"unrelated clocks: {detail}", fix, changes)
    return Finding(Kind.TIME_OFFSET, detail, fix, changes)


def latency_s(case: Case, offset_s: float | None) -> float | None:
    """From the moment of a pose to its arrival. None if the clocks are too far apart to tell."""
    odometry, attitude = (
        case.evidence.series[Source.ODOMETRY],
        case.evidence.series[Source.ATTITUDE],
    )
    latency = float(np.median(odometry.receipt - odometry.t))
    latency -= case.rig.time_offset if offset_s is None else offset_s
    # Where the autopilot has a clock of its own, the attitude tells the time.
    if abs(attitude.delay_s()) > UNRELATED_S:
        latency -= attitude.delay_s()
    return round(latency, 4) if abs(latency) < 10 * UNRELATED_S else None


def high_latency(case: Case, latency: float | None) -> Finding | None:
    limit_s = AutopilotLink.from_settings(case.settings).max_age_s
    if latency is None or latency <= limit_s:
        return None
    key = "guard.max_age" if limit_s == case.settings.guard.max_age else "autopilot.max_age"
    detail = f"the odometry's latency is {latency:.2f} s, over the {limit_s:g} s of {key}"
    return Finding(Kind.HIGH_LATENCY, detail, "lower the load on the computer")
