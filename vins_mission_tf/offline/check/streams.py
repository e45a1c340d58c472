"""What each stream shows by itself: its messages, clock, rate, units and latency."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...chains.sensors import UNRELATED
from ...geometry.conventions import G
from ...samples import SECOND
from .findings import Finding
from .series import Series

MIN_MESSAGES = 5
MIN_RATES = {"vins": 8.0, "attitude": 15.0, "flight_imu": 40.0, "camera_imu": 40.0}
RATE_FIXES = {
    "vins": "raise the camera's frame rate, or set multiple_thread: 0 in VINS's file",
    "camera_imu": "start the camera with gyro_fps:=200 unite_imu_method:=2",
}
AUTOPILOT_RATE_FIX = "have the autopilot stream it at 50 Hz or more"
MAX_LATENCY_GROWTH = 0.1
MAX_GYRO_RATE = 12.0


def unreadable(name: str, series: Series) -> Finding | None:
    port, dropped = series.port, series.port.drops.total()
    if len(series.t) >= MIN_MESSAGES and dropped <= port.accepted / 4:
        return None
    reason = port.drops.most_common(1)[0][0] if dropped else "too few messages"
    detail = f"{port.topic}: {reason} ({dropped} of {dropped + port.accepted} dropped)"
    return Finding("bad_messages", detail, f"mend its publisher, or change {name}.topic")


def slow(series: Mapping[str, Series]) -> Iterator[Finding]:
    for name, one in series.items():
        if (rate := one.rate()) < MIN_RATES[name]:
            detail = f"{one.port.topic} has a low rate: {rate:.1f} Hz, under {MIN_RATES[name]:g}"
            yield Finding("low_rate", detail, RATE_FIXES.get(name, AUTOPILOT_RATE_FIX))


def unusable_imu(name: str, imu: Series, attitude: Series) -> Finding | None:
    topic, instead = imu.port.topic, f'; or set {name}.topic: ""'
    if abs(apart := imu.delay() - attitude.delay()) > UNRELATED / SECOND:
        detail = f"{topic} and {attitude.port.topic} are on clocks {abs(apart):.3g} s apart"
        return Finding("unrelated_clocks", detail, "autopilot.stamps: receipt")
    force = float(np.linalg.norm(imu.values[:, 3:].mean(axis=0)))
    if force < 0.45 or (force < 2 and np.linalg.norm(imu.values[:, 3:].std(axis=0)) > force):
        detail = f"{topic} averages {force:.2f} m/s²: it is acceleration with gravity removed"
        return Finding("gravity_removed", detail, f"set {name}.topic to the raw IMU{instead}")
    if force < 1.3 or force > 1.3 * G:
        units = "g units" if force < 1.3 else "units other than m/s²"
        detail = f"{topic} reads gravity as {force:.3g}: it is in {units}"
        return Finding("imu_units", detail, f"have its driver publish m/s²{instead}")
    if np.percentile(np.linalg.norm(imu.values[:, :3], axis=1), 90) > MAX_GYRO_RATE:
        detail = f"{topic}'s gyro is in units of degrees per second"
        return Finding("imu_units", detail, f"have its driver publish rad/s{instead}")
    return None


def growing_latency(odometry: Series) -> Finding | None:
    parts = np.array_split(odometry.receipt - odometry.t, MIN_MESSAGES)
    medians = [float(np.median(part)) for part in parts]
    growth = medians[-1] - medians[0]
    if growth <= MAX_LATENCY_GROWTH:
        return None
    detail = f"the latency of {odometry.port.topic} grows by {growth:.2f} s during the recording"
    fix = "VINS cannot keep up: lower max_cnt or max_solver_time in its file, or the frame rate"
    return Finding("growing_latency", detail, fix)
