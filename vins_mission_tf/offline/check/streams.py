"""What each stream shows by itself: its messages, rate, units and latency."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ...geometry.conventions import G
from ...samples import SECOND
from .excerpts import EXCERPT_NS
from .findings import Finding, Kind
from .series import Series

MIN_MESSAGES = 5
MIN_RATES_HZ = {"vins": 8.0, "attitude": 15.0, "flight_imu": 40.0, "camera_imu": 40.0}
RATE_FIXES = {
    "vins": "raise the camera's frame rate, or set multiple_thread: 0 in VINS's file",
    "camera_imu": "start the camera with gyro_fps:=200 unite_imu_method:=2",
}
AUTOPILOT_RATE_FIX = "have the autopilot stream it at 50 Hz or more"
MAX_LATENCY_GROWTH = 0.1  # s
MAX_GYRO_RATE = 12.0  # rad/s; nobody turns an aircraft faster for a tenth of a recording


def unreadable(name: str, series: Series) -> Finding | None:
    port, dropped = series.port, series.port.drops.total()
    if len(series.t) >= MIN_MESSAGES and dropped <= port.accepted / 4:
        return None
    reason = port.drops.most_common(1)[0][0] if dropped else "too few messages"
    detail = f"{port.topic}: {reason} ({dropped} of {dropped + port.accepted} dropped)"
    return Finding(Kind.BAD_MESSAGES, detail, f"mend its publisher, or change {name}.topic")


def slow(series: Mapping[str, Series]) -> Iterator[Finding]:
    for name, one in series.items():
        if (rate := one.rate_hz()) < MIN_RATES_HZ[name]:
            detail = f"{one.port.topic} has a low rate: {rate:.1f} Hz, under {MIN_RATES_HZ[name]:g}"
            yield Finding(Kind.LOW_RATE, detail, RATE_FIXES.get(name, AUTOPILOT_RATE_FIX))


def unusable_imu(name: str, imu: Series) -> Finding | None:
    # Wrong units come first, because the port drops the largest readings that they give.
    finding = _wrong_readings(name, imu) if len(imu.t) >= MIN_MESSAGES else None
    finding = finding or unreadable(name, imu)
    return finding and turned_off(name, finding)


def turned_off(name: str, finding: Finding) -> Finding:
    """An IMU is optional, so doing without it mends any finding about it."""
    fix = f'{finding.fix}; or set {name}.topic: ""'
    return finding._replace(fix=fix, changes={f"{name}.topic": ""})


def _wrong_readings(name: str, imu: Series) -> Finding | None:
    topic, rates, forces = imu.port.topic, imu.values[:, :3], imu.values[:, 3:]
    force = float(np.linalg.norm(forces.mean(axis=0)))
    if force < 0.45 or (force < 2 and np.linalg.norm(forces.std(axis=0)) > force):
        detail = f"{topic} averages {force:.2f} m/s²: it is acceleration with gravity removed"
        return Finding(Kind.GRAVITY_REMOVED, detail, f"set {name}.topic to the raw IMU")
    if force < 1.3 or force > 1.3 * G:
        units = "g units" if force < 1.3 else "units other than m/s²"
        detail = f"{topic} reads gravity as {force:.3g}: it is in {units}"
        return Finding(Kind.IMU_UNITS, detail, "have its driver publish m/s²")
    if np.percentile(np.linalg.norm(rates, axis=1), 90) > MAX_GYRO_RATE:
        detail = f"{topic}'s gyro is in units of degrees per second"
        return Finding(Kind.IMU_UNITS, detail, "have its driver publish rad/s")
    return None


def growing_latency(odometry: Series) -> Finding | None:
    latency = odometry.receipt - odometry.t
    # Only the two ends of a long recording are sure to be among its excerpts.
    count = min(len(latency) // MIN_MESSAGES, math.ceil(odometry.rate_hz() * EXCERPT_NS / SECOND))
    growth = float(np.median(latency[-count:]) - np.median(latency[:count]))
    if growth <= MAX_LATENCY_GROWTH:
        return None
    detail = f"the latency of {odometry.port.topic} grows by {growth:.2f} s during the recording"
    fix = "VINS cannot keep up: lower max_cnt or max_solver_time in its file, or the frame rate"
    return Finding(Kind.GROWING_LATENCY, detail, fix)
