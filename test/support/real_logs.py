"""Autopilots' own logs, flown through the position chain: capture links, and real witnesses."""

import math
import re
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from support import DATA
from support.autopilot import frames_of
from support.run import Run
from vins_mission_tf.offline.logs import ESTIMATE, VISION, as_recording, log_settings, read_log

CAPTURES = ("px4_capture_good", "px4_capture_stalls", "px4_capture_hops")
# No constant was chosen while looking at these.
SET_ASIDE_CAPTURES = ("px4_capture_long_stall", "px4_capture_skids")
INDOORS = ("px4_vision_square", "px4_vision_slow", "px4_vision_room", "px4_vision_hover")
OUTDOORS = ("px4_outdoor_octo_1", "px4_outdoor_octo_2", "px4_outdoor_wind", "ardupilot_outdoor")
SIMULATED = ("ardupilot_sitl",)
# The seconds of a log that come before a runaway that is put in.
RUN_UP = 40


@cache
def log_of(name):
    (path,) = (path for path in (DATA / "logs").glob(f"{name}.*") if path.suffix != ".csv")
    return read_log(path)


def fly(log, odometry, **changes):
    settings = log_settings(log, odometry).changed(changes)
    run, recording = Run(settings, "alignment_node", quiet=True), as_recording(log)
    receivers = run.host.receivers(recording)
    run.host.run(recording.messages(receivers), receivers)
    return run


def flag_at(series, times):
    return series.values[np.maximum(np.searchsorted(series.t, times, "right") - 1, 0), 0] > 0


class Capture(NamedTuple):
    share: float
    """Of the poses that came while it was armed."""
    added: float
    """The furthest that a published pose is from the source's own, in the first frame."""
    run: Run


def fly_capture(name, fixed_world):
    log = log_of(name)
    run = fly(log, VISION, **{"vins.fixed_world": fixed_world})
    times = np.array(run.sent_at["odometry"]) / 1e9
    p_W = log.vision.values[np.searchsorted(log.vision.t, times - 1e-7), :3]
    p_MW, R_MW = frames_of(run.sent["/tf_static"][0])["mission", "world"]
    published = [sample.pose.p for sample in run.sent["odometry"]]
    added = np.linalg.norm(published - (p_W @ R_MW.matrix().T + p_MW), axis=1)
    share = flag_at(log.armed, times).sum() / flag_at(log.armed, log.vision.t).sum()
    return Capture(share, added.max(), run)


def airborne(log):
    """The first and the last second of the longest flight."""
    t = log.estimate.t
    flying = flag_at(log.armed, t) & ~flag_at(log.landed, t)
    edges = np.flatnonzero(np.diff(np.concatenate([[0], flying, [0]]))).reshape(-1, 2)
    first, end = max(edges, key=np.ptp)
    return t[first], t[end - 1]


def stop_runaway(name, start, angle, acceleration=0.3, **changes):
    """How far a runaway that is put into the autopilot's estimate goes, and who stops it.

    Gives None where the pose had stopped already, and no name where the flight ended first.
    """
    log = log_of(name)
    estimate = log.estimate[log.estimate.t > start - RUN_UP]
    values, seconds = estimate.values.copy(), np.maximum(estimate.t - start, 0)
    way = acceleration * np.array((math.cos(angle), math.sin(angle), 0.0))
    values[:, :3] += np.outer(seconds**2 / 2, way)
    values[:, 7:10] += np.outer(seconds, way)
    run = fly(replace(log, estimate=replace(estimate, values=values)), ESTIMATE, **changes)
    times, landing = np.array(run.sent_at["odometry"]) / 1e9, airborne(log)[1]
    if not (abs(times - start) < 0.5).any():
        return None
    last = times[times <= landing].max()
    alarms = [event for event in run.events("runaway") if last <= event.stamp / 1e9 < landing]
    accuser = re.match(r"(.+) says that|", alarms[0].detail)[1] or "the IMU" if alarms else ""
    return acceleration * (last - start) ** 2 / 2, accuser
