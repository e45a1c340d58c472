"""What each stream shows by itself: its messages, rate and latency."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ...samples import SECOND
from .excerpts import EXCERPT_NS
from .findings import Finding, Kind
from .series import Series, Source

MIN_MESSAGES = 5
REPEATED = "stamp is repeated"
# The nodes run on less, but an aircraft should not depend on that.
MIN_RATES_HZ = {
    Source.ODOMETRY: 8.0,
    Source.ATTITUDE: 15.0,
    Source.FLIGHT_IMU: 40.0,
    Source.CAMERA_IMU: 40.0,
}
RATE_FIXES = {
    Source.ODOMETRY: "raise the sensor's frame rate; for VINS, also try multiple_thread: 0",
    Source.CAMERA_IMU: "raise its rate; for a RealSense, gyro_fps:=200 unite_imu_method:=2",
}
AUTOPILOT_RATE_FIX = "have the autopilot stream it at 50 Hz or more"
MAX_LATENCY_GROWTH_S = 0.1


def unreadable(source: Source, series: Series) -> Finding | None:
    port = series.port
    # A second copy of each message does no harm. Stamps that stand still show as a low rate.
    dropped = port.drops.total() - port.drops[REPEATED]
    if len(series.t) >= MIN_MESSAGES and dropped <= port.accepted / 4:
        return None
    dropped = port.drops.total()
    reason = port.drops.most_common(1)[0][0] if dropped else "too few messages"
    detail = f"{port.topic}: {reason} ({dropped} of {dropped + port.accepted} dropped)"
    fix = f"fix its publisher, or change {source.topic_parameter}"
    return Finding(Kind.BAD_MESSAGES, detail, fix)


def repeats(series: Series) -> str:
    port = series.port
    if port.drops[REPEATED] <= port.accepted / 4:
        return ""
    return f"{port.topic} sends {port.drops[REPEATED]} stamps twice; the repeats are dropped"


def low_rates(series: Mapping[Source, Series]) -> Iterator[Finding]:
    for source, one in series.items():
        if (rate := one.rate_hz()) < (least := MIN_RATES_HZ[source]):
            detail = f"{one.port.topic} has a low rate: {rate:.1f} Hz, under {least:g}"
            yield Finding(Kind.LOW_RATE, detail, RATE_FIXES.get(source, AUTOPILOT_RATE_FIX))


def growing_latency(odometry: Series) -> Finding | None:
    latency = odometry.receipt - odometry.t
    # Only the two ends of a long recording are sure to be among its excerpts.
    count = min(len(latency) // MIN_MESSAGES, math.ceil(odometry.rate_hz() * EXCERPT_NS / SECOND))
    growth = float(np.median(latency[-count:]) - np.median(latency[:count]))
    if growth <= MAX_LATENCY_GROWTH_S:
        return None
    detail = f"the latency of {odometry.port.topic} grows by {growth:.2f} s during the recording"
    fix = "the odometry cannot keep up: lower the frame rate, or VINS's max_cnt or max_solver_time"
    return Finding(Kind.GROWING_LATENCY, detail, fix)
