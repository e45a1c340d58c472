"""Draws a flight with two to four faults, on any input and at any moment, and flies it."""

import json
import math
import random
from functools import cache
from typing import NamedTuple

import numpy as np

from support.run import Run
from support.witnessed import REST, at, settings_of, streams_of
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.simulation import Flight, in_order, links, manoeuvres, wind
from vins_mission_tf.offline.simulation import odometry_faults as odometry
from vins_mission_tf.offline.simulation.faults import rewritten
from vins_mission_tf.offline.simulation.sensors import (
    ATTITUDE,
    BACKUP,
    CAMERA_IMU,
    EPOCH,
    FIX,
    FLIGHT_IMU,
    GROUND_SPEED,
    ODOMETRY,
    PRESSURE,
)
from vins_mission_tf.offline.simulation.witness_faults import multipath, pressure_step
from vins_mission_tf.samples import SECOND, AutopilotPose, Command, Setpoint

DURATION, LANDING, LAST_FAULT = 32.0, 17.0, 21.0  # s
LOCAL_POSE, SETPOINT = "/mavros/local_position/pose", "/mission/setpoint"
GOAL = (50.0, 0.0, 9.0)
SENSORS = (FLIGHT_IMU, CAMERA_IMU, ATTITUDE, ODOMETRY, PRESSURE, FIX, GROUND_SPEED, BACKUP)


def _out_and_about(manoeuvre):
    """Away from the pad first, as most flights go."""

    def path(t):
        x, y, z = manoeuvre.path(t)
        return (x, y - 4 * manoeuvres.ease((t - 1) / 5), z)

    return manoeuvre._replace(path=path)


HOVER, CIRCLE = manoeuvres.Manoeuvre(), manoeuvres.circle(2.0, 5.0)
# Flights are few, so that each is simulated once. A gust and a door are faults of rotor drag.
FLIGHTS = {
    "hover": lambda seed: {"manoeuvre": HOVER},
    "circle": lambda seed: {"manoeuvre": CIRCLE},
    "dashes": lambda seed: {"manoeuvre": _out_and_about(manoeuvres.dashes(6.0, 4.0))},
    "two flights": lambda seed: {"manoeuvre": manoeuvres.two_flights(LANDING - REST - 3, 3.0)},
    "gusty": lambda seed: {"manoeuvre": CIRCLE, "wind": wind.gusty(4.0, seed)},
    "one gust": lambda seed: {
        "manoeuvre": _out_and_about(HOVER),
        "wind": wind.rising(wind.gusty(5.0, seed), 12 + 2 * seed, 2, lasts=2),
    },
    "door": lambda seed: {
        "manoeuvre": CIRCLE,
        "wind": wind.rising(wind.gusty(6.0, seed), 12 + 2 * seed, 1 + 2 * seed),
    },
    "rover, or in the hand": lambda seed: {
        "manoeuvre": manoeuvres.Manoeuvre(pushed=manoeuvres.dashes(8.0, 6.0).path),
        "drag": 0.0,
    },
}
SEEDS = 3


@cache
def simulated(name, seed):
    options = {"drag": 0.2 + 0.05 * seed, "gravity_aligned": seed != 1} | FLIGHTS[name](seed)
    flight = Flight(seed, DURATION, REST, odometry_rate=10, attitude_rate=20, noise=1.25, **options)
    data, times = streams_of(flight, SENSORS), np.arange(0, DURATION, 0.1).tolist()
    data[LOCAL_POSE] = [(at(t + 0.003), AutopilotPose(at(t), flight.pose(t))) for t in times]
    goal = [Setpoint(0, GOAL, Rotation())]
    data[SETPOINT] = [(at(t), Command(at(t), "mission", goal)) for t in times[::5]]
    return flight, data


class Fault(NamedTuple):
    """`seconds` is how long it disturbs, and `way` a direction in the odometry's world."""

    kind: str
    start: float
    seconds: float
    size: float
    way: tuple

    @property
    def end(self):
        return self.start + self.seconds


class Sequence(NamedTuple):
    """`extras` are the topics that it has beside an IMU, the attitude and the odometry."""

    flight: str
    seed: int
    slow_imu: bool
    extras: tuple
    faults: tuple


def _for(fault, change):
    """Another fault may hide the first samples, so its end is told by the stamps."""
    return links.each(lambda s, *_: change(s) if s.stamp < at(fault.end) else s)


def _turn_body(fault):
    turn = Pose(R=Rotation.from_rate(fault.way, fault.size))
    return links.each(lambda sample, *_: sample._replace(pose=sample.pose @ turn))


def _freeze(fault):
    def rewrite(stream):
        first = None
        for receipt, sample in stream:
            first = first or sample
            frozen = sample.stamp < at(fault.end)
            yield receipt, first._replace(stamp=sample.stamp) if frozen else sample

    return rewrite


def _hole(fault):
    return _for(fault, lambda _: None)


def _late(fault):
    def rewrite(stream):
        for receipt, sample in stream:
            late = min(receipt + SECOND * 6 // 10, at(fault.end))
            yield max(receipt, late), sample

    return rewrite


class Kind(NamedTuple):
    """`seconds` and `size` are ranges. Without topics, the fault is not one of a stream."""

    topics: tuple = ()
    rewrite: object = None
    seconds: tuple = (0, 0)
    size: tuple = (1, 1)
    signed: bool = False


_LOST = tuple(9999.0 * (index % 7 == 0) for index in range(36))
_IMUS, _LINK = (FLIGHT_IMU, CAMERA_IMU), (FLIGHT_IMU, ATTITUDE, LOCAL_POSE, PRESSURE)
KINDS = {
    "outage": Kind((ODOMETRY,), _hole, (0.3, 14)),
    "freeze": Kind((ODOMETRY,), _freeze, (0.5, 4)),
    "unsure": Kind(
        (ODOMETRY,), lambda f: _for(f, lambda s: s._replace(pose_covariance=_LOST)), (0.3, 4)
    ),
    "late": Kind((ODOMETRY,), _late, (0.8, 2)),
    "restart": Kind(seconds=(0.4, 8)),
    "jump": Kind(size=(0.8, 10)),
    "glitch": Kind(seconds=(0.1, 4), size=(0.8, 10)),
    "new body": Kind((ODOMETRY,), _turn_body, size=(0.45, 3.1)),
    "runaway": Kind(size=(0.15, 5)),
    "slide": Kind(size=(0.45, 4)),
    "hole in the IMUs": Kind(_IMUS, _hole, (0.1, 1.5)),
    "hole in the link": Kind(_LINK, _hole, (0.1, 3)),
    "hole in everything": Kind((*SENSORS, LOCAL_POSE), _hole, (0.3, 3)),
    "crash": Kind(seconds=(0.3, 3)),
    "camera's IMU dies": Kind((CAMERA_IMU,), lambda f: links.holes(math.inf)),
    "bursts": Kind((FLIGHT_IMU,), lambda f: links.bursts(f.size), size=(0.05, 0.2)),
    "vibration": Kind((FLIGHT_IMU,), lambda f: links.vibration(f.size), size=(1, 5)),
    "autopilot's clock": Kind(
        (FLIGHT_IMU, ATTITUDE), lambda f: links.clock_step(f.size), size=(0.15, 0.5), signed=True
    ),
    "computer's clock": Kind(size=(0.15, 3600), signed=True),
    "pressure step": Kind((PRESSURE,), lambda f: pressure_step(f.size), size=(3, 30), signed=True),
    "GNSS jump": Kind((GROUND_SPEED,), lambda f: multipath(f.size, f.way[0] * 3, 6), size=(1, 8)),
    "bad backup": Kind((BACKUP,), lambda f: odometry.runaway(f.way, f.size), size=(0.1, 4)),
}
# The odometry's own faults are drawn more often.
_WEIGHTS = [
    3 if kind in ("outage", "restart", "runaway", "slide", "crash") else 1 for kind in KINDS
]


def draw(seed):
    pick = random.Random(seed)

    def between(low, high):
        return round(low and math.exp(pick.uniform(math.log(low), math.log(high))), 2)

    flight, flight_seed, faults = pick.choice(list(FLIGHTS)), pick.randrange(SEEDS), []
    for name in pick.choices(list(KINDS), _WEIGHTS, k=pick.randint(2, 4)):
        # On the pad, at lift-off, at touchdown, anywhere, or in or just after another fault.
        moments = [(1.5, REST), (REST, REST + 2), (LANDING - 2, LANDING + 1), (2, LAST_FAULT)]
        moments += [(8, LAST_FAULT), *[(f.start - 1, f.end + 2) for f in faults]]
        start = round(min(max(pick.uniform(*pick.choice(moments)), 1.5), LAST_FAULT), 2)
        kind, way = KINDS[name], np.array([pick.gauss(0, 1) for _ in range(3)])
        way[2] *= pick.choice((0, 0, 5))
        size = between(*kind.size) * (pick.choice((-1, 1)) if kind.signed else 1)
        way = tuple((way / np.linalg.norm(way)).round(3).tolist())
        seconds = min(between(*kind.seconds), round(DURATION - 4 - start, 2))
        faults.append(Fault(name, start, seconds, size, way))
    needed = {topic for fault in faults for topic in KINDS[fault.kind].topics[:1]}
    chances = {CAMERA_IMU: 0.2, PRESSURE: 0.5, GROUND_SPEED: 0.3, BACKUP: 0.15, LOCAL_POSE: 0.7}
    extras = tuple(t for t, chance in chances.items() if pick.random() < chance or t in needed)
    faults.sort(key=lambda fault: fault.start)
    return Sequence(flight, flight_seed, pick.random() < 0.5, extras, tuple(faults))


def smaller(sequence):
    """The sequences that are one step simpler."""
    for name in ("faults", "extras"):
        items = getattr(sequence, name)
        for index in range(len(items)):
            yield sequence._replace(**{name: items[:index] + items[index + 1 :]})
    if sequence.slow_imu:
        yield sequence._replace(slow_imu=False)
    if sequence.flight != "hover":
        yield sequence._replace(flight="hover")


def wrong_by(fault, t):
    """How far a fault of the position has moved the odometry, `t` seconds after its start."""
    return fault.size * {
        "jump": 1.0,
        "glitch": float(t < fault.seconds),
        "runaway": t * t / 2,
        "slide": t,
    }.get(fault.kind, 0.0)


def _odometry(sequence, healthy, level):
    """A restart forgets every fault of the position before it."""
    data = {ODOMETRY: healthy}
    for fault in sequence.faults:
        stamp = at(fault.start)
        if fault.kind == "restart":
            before = [message for message in data[ODOMETRY] if message[1].stamp < stamp]
            anew = rewritten(
                {ODOMETRY: healthy}, ODOMETRY, stamp, odometry.restart(fault.seconds, level)
            )
            data[ODOMETRY] = before + [m for m in anew[ODOMETRY] if m[1].stamp >= stamp]
        elif fault.kind == "new body" or wrong_by(fault, 0.05):
            # Without a twist, as after a difference of poses.
            moved = odometry.shifted(fault.way, lambda t, fault=fault: wrong_by(fault, t))
            rewrite = _turn_body(fault) if fault.kind == "new body" else moved
            data[ODOMETRY] = list(rewritten(data, ODOMETRY, stamp, rewrite)[ODOMETRY])
    return data[ODOMETRY]


def inputs(sequence):
    flight, simulation = simulated(sequence.flight, sequence.seed)
    absent = {CAMERA_IMU, PRESSURE, GROUND_SPEED, BACKUP, LOCAL_POSE} - set(sequence.extras)
    absent |= {FIX} if GROUND_SPEED in absent else set()
    data = {topic: stream for topic, stream in simulation.items() if topic not in absent}
    data[FLIGHT_IMU] = data[FLIGHT_IMU][:: 4 if sequence.slow_imu else 1]
    data[ODOMETRY] = _odometry(sequence, data[ODOMETRY], flight.gravity_aligned)
    # A step of stamps comes last, so that the other faults keep their moments.
    for fault in sorted(sequence.faults, key=lambda fault: "clock" in fault.kind):
        kind = KINDS[fault.kind]
        for topic in set(kind.topics) & set(data) if fault.kind != "new body" else ():
            data[topic] = list(rewritten(data, topic, at(fault.start), kind.rewrite(fault))[topic])
    return flight, data


class Flown:
    """What came out. Times are true seconds of the flight, whatever the clocks have done."""

    def __init__(self, sequence):
        self.sequence, (self.flight, data) = sequence, inputs(sequence)
        # The coast's own tests fly it. Without it, each pose that is fed is the odometry's.
        feeding = {"autopilot__feed": "mavros", "autopilot__coast_time": 0}
        self._settings = settings_of(self.flight, data, **feeding)
        self.sent, self.events, self.states, self.bounds = {}, [], [], []
        self._saved, self._step, self._run = None, 0, None
        messages, start = list(in_order(data)), 0.0
        receipts = np.array([(receipt - EPOCH) / SECOND for _, receipt, _ in messages])
        cuts = [f for f in sequence.faults if f.kind in ("crash", "computer's clock")]
        for fault in (*cuts, Fault("end", DURATION + 1, 0, 0, ())):
            first, last = np.searchsorted(receipts, (start, fault.start))
            self._feed(messages[first:last])
            start = max(start, fault.end)
            if fault.kind == "crash":
                self._run = None
            elif fault.kind != "end":
                self._step += round(fault.size * SECOND)
                if self._run:
                    self._run.step_clock(round(fault.size * SECOND))

    def _start(self):
        self._run = run = Run(self._settings, "alignment_node", monotonic=True, quiet=True)
        chain = run.chains["alignment_node"]
        if self._saved:
            chain.restore(json.loads(json.dumps(self._saved)))
        chain.save = lambda state: setattr(self, "_saved", state)

        def note(now):
            self.states.append((self._seconds(now), chain.state.value))
            if len(self.states) % 20 == 0 and (bound := chain.bound()):
                self.bounds.append((self._seconds(now), bound))

        run.host.each_tick.append(note)

    def _seconds(self, stamp):
        return (stamp - self._step - EPOCH) / SECOND

    def _feed(self, messages):
        if not messages:
            return
        if self._run is None:
            self._start()
        run, step = self._run, self._step
        if step:
            messages = [
                (
                    topic,
                    receipt + step,
                    s._replace(stamp=s.stamp + step) if "stamp" in s._fields else s,
                )
                for topic, receipt, s in messages
            ]
        run.feed_messages(messages)
        for name, samples in run.sent.items():
            times = map(self._seconds, run.sent_at[name])
            self.sent.setdefault(name, []).extend(zip(times, samples, strict=True))
        self.events += [(self._seconds(event.stamp), event) for event in run.host.events]
        for kept in (run.sent, run.sent_at, run.host.events):
            kept.clear()
