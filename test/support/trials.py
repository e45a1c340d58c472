"""Flies one fault through the position chain, and measures what came out.

The reference is the same odometry without the fault, so a figure is the error that the fault adds.
"""

import random
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from support import DATA
from support.run import Run
from support.scene import OPTICAL
from vins_mission_tf import wire
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.bags import open_bag
from vins_mission_tf.offline.simulation import Flight, in_order, manoeuvres, streams
from vins_mission_tf.offline.simulation.faults import rewritten
from vins_mission_tf.offline.simulation.sensors import (
    ATTITUDE,
    CAMERA_IMU,
    EPOCH,
    FLIGHT_IMU,
    ODOMETRY,
)
from vins_mission_tf.samples import SECOND, Arming, Attitude, Imu, Odometry
from vins_mission_tf.settings import Rig, load_settings

ARMED, FEED = "/armed", "/mavros/odometry/out"
EVERY_INPUT = (ODOMETRY, ATTITUDE, FLIGHT_IMU, CAMERA_IMU)
REST = 2.5
SEQUENCES = ("MH_03", "MH_04", "V1_02", "V2_01")
# No constant was chosen while looking at this sequence.
SET_ASIDE = ("V1_03",)
ESTIMATORS = ("vins_fusion", "vins_mono", "pls_vio", "cppt", "orb_slam2")


@cache
def _simulated(seed, duration, level, motion, capture, manoeuvre, *arguments):
    flight = Flight(
        seed,
        duration,
        REST,
        motion,
        gravity_aligned=level,
        odometry_rate=10,
        noise=1.25,
        manoeuvre=manoeuvre and manoeuvre(*arguments),
        drag=0.3,
    )
    data = {topic: list(stream) for topic, stream in streams(flight).items()}
    if capture:
        gauss, poses = random.Random(seed).gauss, np.arange(0, duration, 0.01).tolist()
        noises = (Pose((gauss(0, 5e-4), gauss(0, 5e-4), gauss(0, 5e-4))) for _ in poses)
        data[CAMERA_IMU], data[ODOMETRY] = (
            [],
            [
                (
                    EPOCH + round(t * 1e9) + 5_000_000,
                    Odometry(EPOCH + round(t * 1e9), noise @ flight.pose(t)),
                )
                for t, noise in zip(poses, noises, strict=True)
            ],
        )
    times = np.arange(0, duration, 0.25)
    data[ARMED] = [(EPOCH + int(t * 1e9), Arming(flight.motors_on(t), True)) for t in times]
    parameters = {
        "vins.pose_of": "camera",
        "vins.gravity_aligned": level,
        # The simulated body is the camera's IMU, which has the camera's axes.
        "mount.xyz": flight.X_BC.apply((0.00552, -0.0051, -0.01174)),
        "mount.rpy_deg": flight.mount_rpy_deg,
        "autopilot.armed_topic": ARMED,
    }
    if capture:
        parameters |= {"vins.pose_of": "aircraft", "camera_imu.topic": ""}
    return data, parameters


@cache
def real_streams(sequence):
    """Lists of (receipt, sample) by topic. The one IMU also stands in for a camera's."""
    lists = {}
    with open_bag(DATA / "runs" / sequence / "bag") as bag:
        kinds = {t: {FLIGHT_IMU: Imu, ATTITUDE: Attitude}.get(t, Odometry) for t in bag.topics}
        for topic, receipt, raw in bag.messages(kinds):
            sample = wire.DECODERS[kinds[topic]][bag.topics[topic]](raw)
            lists.setdefault(topic, []).append((receipt, sample))
    R = Rotation(*OPTICAL.inv().as_quat().tolist())
    lists[CAMERA_IMU] = [
        (r, Imu(s.stamp, R.apply(s.rate), R.apply(s.force))) for r, s in lists[FLIGHT_IMU]
    ]
    return lists


class NotApplicable(Exception):  # noqa: N818
    """The row needs a motion that no real run has."""


@dataclass
class Trial:
    """One flight that a row puts its fault into, at the stamp `start`."""

    random: random.Random
    real: tuple | None = None
    outage: float = 0.0
    """Seconds for which the inputs themselves are away or wrong."""
    clock_step: tuple = (0, 0)
    """The computer's, and how much later the autopilot's stamps follow it."""
    carries_on: bool = False
    """Whether the odometry is right, so that a coast in its place would be an error."""
    data: dict = field(default_factory=dict)

    def fly(
        self,
        manoeuvre=None,
        *arguments,
        after=7.0,
        at=None,
        level=None,
        motion="fly",
        capture=False,
    ):
        """By default a hover or a 2 m/s circle; or a stretch of a real run."""
        if self.real:
            if manoeuvre or capture or motion != "fly" or (level and self.real[1] == "orb_slam2"):
                raise NotApplicable
            return self._cut_real_run(after)
        pick = self.random
        level = pick.random() < 0.7 if level is None else level
        if manoeuvre is None and motion == "fly":
            circle = (manoeuvres.circle, 2.0, pick.choice((3.0, 5.0)))
            manoeuvre, *arguments = pick.choice((circle, (manoeuvres.Manoeuvre,)))
        # Flights of few different lengths let more trials share one simulation.
        duration = 4 * np.ceil((REST + (at or 9) + after) / 4)
        duration = max(duration, 24) if at is None else duration
        data, parameters = _simulated(
            pick.randrange(3), duration, level, motion, capture, manoeuvre, *arguments
        )
        self.parameters = dict(parameters)
        self.start = EPOCH + int((REST + (pick.uniform(5, 9) if at is None else at)) * SECOND)
        return self._keep(data, 0, after)

    def capture(self, *arguments, **options):
        """Motion capture: the aircraft's own pose at 100 Hz, with 0.5 mm of noise, and one IMU."""
        return self.fly(*arguments, level=True, capture=True, **options)

    def _cut_real_run(self, after):
        sequence, estimator = self.real
        lists = real_streams(sequence)
        data = {
            topic: lists[f"/{estimator}" if topic == ODOMETRY else topic] for topic in EVERY_INPUT
        }
        first, last = data[ODOMETRY][0][0], data[ODOMETRY][-1][0]
        if last - first <= (20 + after) * SECOND:
            raise NotApplicable
        self.start = self.random.randrange(first + 20 * SECOND, last - int(after * SECOND))
        self.parameters = {
            "vins.pose_of": "aircraft",
            "vins.gravity_aligned": estimator != "orb_slam2",
            "mount.rpy_deg": (0, 0, 0),
            "camera_imu.xyz": (0, 0, 0),
            "latch.trigger": "at_once",
        }
        return self._keep(data, self.start - 18 * SECOND, after)

    def _keep(self, data, begin, after):
        self.end = self.start + int(after * SECOND)
        self.data = {t: [m for m in rows if begin <= m[0] < self.end] for t, rows in data.items()}
        self.healthy = self.data[ODOMETRY]
        self.level = self.parameters["vins.gravity_aligned"]
        return self

    def put(self, topics, *rewrites, delay=0.0):
        """From the fault's moment on, or `delay` seconds later."""
        for topic in [topics] if isinstance(topics, str) else topics:
            for rewrite in rewrites:
                stamp = self.start + int(delay * SECOND)
                self.data[topic] = list(rewritten(self.data, topic, stamp, rewrite)[topic])
        return self

    def always(self, topics, *rewrites):
        return self.put(topics, *rewrites, delay=-1e3)

    def only(self, imu):
        self.data[CAMERA_IMU if imu == FLIGHT_IMU else FLIGHT_IMU] = []
        return self

    def about(self, size):
        """Each row stands for a range."""
        return size * self.random.uniform(0.85, 1.2)

    def way(self):
        """A direction in W: level, where W is."""
        x, y, z = (self.random.gauss(0, 1) for _ in range(3))
        way = np.array([x, y, 0.0 if self.level else z])
        return tuple((way / np.linalg.norm(way)).tolist())

    def _messages(self, begin, end):
        step, follows = self.clock_step
        data = {t: [m for m in rows if begin <= m[0] < end] for t, rows in self.data.items()}
        for topic, receipt, sample in in_order(data):
            if step and topic != ARMED:
                stepped = sample.stamp >= self.start + (follows if "mavros" in topic else 0)
                sample = sample._replace(stamp=sample.stamp + step * stepped)
            yield topic, receipt + step * (receipt >= self.start), sample

    def run(self):
        # The feed is on so that it is measured too, but with the age limit of the other outputs.
        feed = {"autopilot.feed": "mavros", "autopilot.max_age": 0.5}
        settings = load_settings(None, self.parameters | feed)
        step = self.clock_step[0]
        run = Run(settings, "alignment_node", monotonic=step > 0)
        run.feed_messages(self._messages(0, self.start))
        before = {name: len(samples) for name, samples in run.sent.items()}
        if step > 0:
            run.step_clock(step)
        run.feed_messages(self._messages(self.start, np.inf))
        return Outcome(self, run, before, Rig.from_settings(settings).X_SB)


class Outcome:
    """`error` is of any pose that left, `speed_error` of any velocity, in the first frame."""

    def __init__(self, trial, run, before, X_SB):
        self.run, self._before, self.error, self.speed_error = run, before, 0.0, 0.0
        healthy = {sample.stamp: sample.pose @ X_SB for _, sample in trial.healthy}
        seconds = (np.array(list(healthy)) - trial.start) / SECOND
        path = CubicSpline(seconds, [X.p for X in healthy.values()])
        sent = {
            name: self._in_true_time(trial, name) for name in ("odometry", "fast_odometry", FEED)
        }
        counts = self._in_true_time(trial, "frame_count")
        # After a loss, `at_once` announces a new frame, which is not compared.
        end = next((time for time, _ in counts if time >= trial.start), trial.end)
        self.last_error = 0.0
        self.angle_error, last_sent = 0.0, sent["odometry"][-1][1].stamp
        for name, messages in sent.items():
            slow = FEED if name == FEED else "odometry"
            # The feed may have held a coast, for a real run's own fault.
            last = next(s for s in run.sent[slow][before[slow] - 1 :: -1] if s.stamp in healthy)
            X_MW = last.pose @ healthy[last.stamp].inverse()
            samples = [s for time, s in messages if trial.start <= time < end]
            samples = [s for s in samples if s.stamp <= trial.healthy[-1][1].stamp]
            if name == FEED and not trial.carries_on:
                # After an alarm the feed holds our coast, which closed-loop flights judge.
                samples = [s for s in samples if s.stamp in healthy and s.stamp <= last_sent]
            if not samples:
                continue
            t, R = [(s.stamp - trial.start) / SECOND for s in samples], X_MW.R.matrix()
            errors = [s.pose.p for s in samples] - (path(t) @ R.T + X_MW.p)
            speeds = [s.pose.R.apply(s.linear) for s in samples] - path(t, 1) @ R.T
            if name == "odometry":
                self.last_error = np.linalg.norm(errors[-1])
            self.error = max(self.error, np.linalg.norm(errors, axis=1).max())
            self.speed_error = max(self.speed_error, np.linalg.norm(speeds, axis=1).max())
            angles = [
                s.pose.R.angle_to(X_MW.R @ healthy[s.stamp].R)
                for s in samples
                if s.stamp in healthy
            ]
            self.angle_error = max([self.angle_error, *np.degrees(angles)])
        times = [time for time, _ in sent["odometry"] if trial.start - SECOND <= time < end]
        self.was_stopped = not times
        times = times or [trial.start]
        self.silence = max(np.diff([*times, trial.end]).max() / SECOND - trial.outage, 0.0)
        self.lost = bool(run.events("lost")) or times[-1] < trial.end - SECOND
        self.words = " ".join(f"{event.kind}: {event.detail}" for event in run.host.events)

    def _in_true_time(self, trial, name):
        """With the computer's step undone, in the times of sending and in the stamps."""
        step, messages = trial.clock_step[0], []
        for index, (time, sample) in enumerate(
            zip(self.run.sent_at[name], self.run.sent[name], strict=True)
        ):
            shift = step * (index >= self._before.get(name, 0))
            if shift and name != "frame_count":
                sample = sample._replace(stamp=sample.stamp - shift)
            messages.append((time - shift, sample))
        return messages
