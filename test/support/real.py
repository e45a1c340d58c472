"""The real flights, and the figures that judge them. docs/accuracy.md gives the methods."""

import json
import multiprocessing
from functools import cache

import numpy as np
from scipy import signal
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation as Scipy

from support import DATA
from support.run import Run
from vins_mission_tf.offline.bags import open_bag
from vins_mission_tf.offline.simulation import in_order, inject
from vins_mission_tf.samples import SECOND
from vins_mission_tf.settings import Rig, load_settings
from vins_mission_tf.wire import decode

FLIGHTS = ("vins_imu_fast", "vins_imu_slow", "vins_stereo_only")
READERS = {
    "/mavros/imu/data_raw": decode.imu,
    "/camera/camera/imu": decode.imu,
    "/mavros/imu/data": decode.imu_attitude,
    "/odometry": decode.odometry,
}


def folder(name):
    return DATA / "flights" / name


def settings(name, overrides=None):
    return load_settings(folder(name) / "params.yaml", overrides)


@cache
def samples(name):
    """Lists of (receipt, sample), by topic."""
    lists = {topic: [] for topic in READERS}
    with open_bag(folder(name) / "bag") as bag:
        for topic, receipt, raw in bag.messages(READERS):
            lists[topic].append((receipt, READERS[topic](raw)))
    return lists


def table(path):
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)


def interpolate(times, known_times, values):
    return np.column_stack([np.interp(times, known_times, column) for column in values.T])


def rms(errors):
    return float(np.sqrt((errors**2).sum(axis=1).mean()))


def truth(path, latch):
    """Times, positions and velocities, moved and turned about z to the aircraft at the latch."""
    rows = table(path)
    t = rows[:, 0]
    yaw = Scipy.from_quat(rows[np.abs(t - latch).argmin(), 4:8]).as_euler("ZYX")[0]
    turn = Scipy.from_euler("z", -yaw)
    origin = interpolate([latch], t, rows[:, 1:4])
    return t, turn.apply(rows[:, 1:4] - origin), turn.apply(rows[:, 8:11])


def figures(truth_path, out):
    """Of a replay's folder."""
    latch = json.loads((out / "summary.json").read_text())["latches"][0]["t"]
    t, p, v = truth(truth_path, latch)

    def within(rows):
        return rows[(rows[:, 0] >= max(t[0], latch)) & (rows[:, 0] <= t[-1])]

    slow, fast = table(out / "odometry.csv"), within(table(out / "fast_odometry.csv"))
    result = {
        "position": rms(within(slow)[:, 1:4] - interpolate(within(slow)[:, 0], t, p)),
        "velocity": rms(fast[:, 8:11] - interpolate(fast[:, 0], t, v)),
    }
    fast = fast[(fast[:, 0] >= slow[0, 0] + 0.06) & (fast[:, 0] <= slow[-1, 0])]
    later = CubicSpline(slow[:, 0], slow[:, 1:4])(fast[:, 0])
    held = slow[np.searchsorted(slow[:, 0] + 0.06, fast[:, 0], side="right") - 1, 1:4]
    result["lag"], result["held lag"] = rms(fast[:, 1:4] - later), rms(held - later)
    for imu in ("flight_imu", "camera_imu"):
        rows = within(table(out / f"{imu}.csv"))
        expected = interpolate(rows[:, 0], t, np.gradient(v, t, axis=0))
        low_pass = signal.butter(2, 2.0, fs=1 / np.median(np.diff(rows[:, 0])))
        result[imu] = rms(signal.filtfilt(*low_pass, rows[:, 1:4] - expected, axis=0))
    return result


def with_slow_imu(name, every=4, camera=True):
    """As over MAVROS: the flight controller's samples are thinned, and not averaged."""
    lists = samples(name) | ({} if camera else {"/camera/camera/imu": []})
    return lists | {"/mavros/imu/data_raw": lists["/mavros/imu/data_raw"][::every]}


def fault_trials(name, faults, count, lists=None, horizon=6.1):
    """Puts each fault in at `count` moments of the flight.

    By fault, lists whether the pose has stopped and how far either output strayed from the
    unbroken run. A freeze counts only at 0.5 m/s or more.
    """
    lists = lists or with_slow_imu(name, every=1, camera=False)
    unbroken = Run(settings(name), "alignment_node").feed(lists)
    aligned = Rig.from_settings(settings(name)).gravity_aligned
    tracks = {output: unbroken.track(output) for output in ("odometry", "fast_odometry")}
    first, last = tracks["odometry"][0][[0, -1]]
    run, fed = Run(settings(name), "alignment_node"), 0

    def between(start, end):
        return {topic: [m for m in rows if start <= m[0] < end] for topic, rows in lists.items()}

    def trial(fault, moment, pipe):
        run.sent.clear()
        run.feed_messages(
            in_order(inject(between(moment, moment + horizon * SECOND), fault, moment, aligned))
        )
        error = 0.0
        for output, (t, p, _) in tracks.items():
            times, positions, _ = run.track(output)
            distances = np.linalg.norm(positions - interpolate(times, t, p), axis=1)
            error = max(error, distances.max(initial=0.0))
        pipe.send((not run.sent["ready"][-1], error))

    # Each trial branches off one run, so the flight up to its moment is computed once.
    context, results = multiprocessing.get_context("fork"), {fault: [] for fault in faults}
    t, _, v = tracks["fast_odometry"]
    for seconds in np.linspace(first + 1, last - horizon, count):
        moment = int(seconds * SECOND)
        run.feed(between(fed, moment))
        fed = moment
        moving = np.linalg.norm(interpolate([seconds], t, v)) >= 0.5
        for fault in (fault for fault in faults if moving or fault != "freeze"):
            receiver, sender = context.Pipe(duplex=False)
            child = context.Process(target=trial, args=(fault, moment, sender))
            child.start()
            sender.close()
            results[fault].append(receiver.recv())
            child.join()
    return results
