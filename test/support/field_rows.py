"""More rows of the trial table: pairs from the field, and what real links and rigs do."""

import math
from itertools import pairwise

import numpy as np

from support.trial_rows import AT_50_HZ, NO_SILENCE, Row, run_away
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.geometry.conventions import G
from vins_mission_tf.geometry.vector import add, scale
from vins_mission_tf.offline.simulation import links, manoeuvres
from vins_mission_tf.offline.simulation.manoeuvres import Manoeuvre, ease
from vins_mission_tf.offline.simulation.odometry_faults import runaway, shifted
from vins_mission_tf.offline.simulation.sensors import CAMERA_IMU, FLIGHT_IMU, ODOMETRY
from vins_mission_tf.samples import SECOND

FIELD = []


def row(name, **right_result):
    return lambda put: FIELD.append(Row(name, put, **right_result))


def posed(change):
    """`change` takes a pose, and the seconds since the fault began."""
    return links.each(
        lambda sample, t, _: sample._replace(pose=change(sample.pose, t), linear=None)
    )


def climb(start):
    return Manoeuvre(lambda t: (0.0, 0.0, 3 * ease((t - start) / 3)))


def heave(period):
    return Manoeuvre(
        pushed=lambda t: (0.0, 0.0, 0.15 * ease(t / 4) * math.sin(math.tau * t / period))
    )


# A wrong pose must not be published.


@row("A 2 s dropout at lift-off; one shaking IMU at 50 Hz", within=0.5, silence=2)
def _(t):
    t.fly(Manoeuvre, at=t.random.uniform(-0.5, 0.8)).only(FLIGHT_IMU).outage = t.about(2)
    t.always(FLIGHT_IMU, AT_50_HZ).put(FLIGHT_IMU, links.vibration(t.about(2)), delay=-1)
    t.put(ODOMETRY, links.holes(t.outage))


@row("A 3 s dropout in a perfect hover, during which it climbs", within=0.5, silence=2)
def _(t):
    t.fly(climb, 8.0, at=8).outage = t.about(3)
    t.put(ODOMETRY, links.holes(t.outage))


@row("A slide of 0.45 to 0.6 m/s", within=3)
def _(t):
    t.fly(after=14).put(ODOMETRY, runaway(t.way(), speed=t.random.uniform(0.45, 0.6)))


@row("A slide of 3 m/s, and later 0.6 s of silence; `at_once`", within=1.5, stops=True)
def _(t):
    t.fly(after=14).put(ODOMETRY, runaway(t.way(), speed=t.about(3)))
    t.put(ODOMETRY, links.holes(t.about(0.6)), delay=t.random.uniform(0.5, 9))
    t.parameters = t.parameters | {"latch.trigger": "at_once"}


@row("A runaway; the only IMU is 0.3 s late", within=1)
def _(t):
    run_away(t.fly().only(FLIGHT_IMU).always(FLIGHT_IMU, links.delayed(lambda _: 0.3)))


@row("A 2D lidar's z is constant; the aircraft climbs 3 m", stops=True, says="z is constant")
def _(t):
    t.fly(climb, 8.0, at=4, after=16, level=True)
    z = next(sample.pose.p[2] for _, sample in t.data[ODOMETRY] if sample.stamp >= t.start)
    t.put(ODOMETRY, posed(lambda X, _: Pose((*X.p[:2], z), X.R)))


@row("Capture; the attitude flips by 25° to 180°", within=0.1, silence=0.5)
def _(t):
    axis = t.random.choice((t.capture().way(), (0.0, 0.0, 1.0)))
    turn = Pose(R=Rotation.from_rate(axis, math.radians(t.random.uniform(25, 180))))
    t.put(ODOMETRY, posed(lambda X, _: X @ turn))


def swap(t, seconds):
    """The other body stands, or flies along."""
    t.capture(after=9).parameters["vins.fixed_world"] = True
    offset, stands = scale(t.way(), t.random.uniform(0.9, 6)), t.random.random() < 0.5
    place = next(sample.pose for _, sample in t.data[ODOMETRY] if sample.stamp >= t.start)

    def other(X, s):
        p = add(place.p, scale(X.p, 1e-3)) if stands else X.p
        return Pose(add(p, offset), place.R if stands else X.R) if s < seconds else X

    t.put(ODOMETRY, posed(other))


@row("Capture, `vins.fixed_world`; two bodies swap for 3 s", within=0.05, silence=2)
def _(t):
    t.outage = t.about(3)
    swap(t, t.outage)


@row("The same for good", within=0.05, stops=True)
def _(t):
    swap(t, math.inf)


@row("The source's variance goes from 0.01 to 10 or 9999", stops=True, says="says that it is lost")
def _(t):
    def owning(variance):
        covariance = (variance * np.eye(6)).ravel().tolist()
        return links.each(lambda sample, *_: sample._replace(pose_covariance=covariance))

    t.fly().always(ODOMETRY, owning(0.01)).put(ODOMETRY, owning(t.random.choice((10, 9999))))


@row("The computer's clock steps on by 0.15 to 10 s at 5 m/s", within=0.3, silence=NO_SILENCE)
def _(t):
    t.fly(manoeuvres.circle, 5.0, 12.0)
    t.clock_step = int(10 ** t.random.uniform(-0.82, 1) * SECOND), 0


# A good pose must not be withheld.


@row("The odometry is away for 12 to 60 s", within=0.3, silence=2)
def _(t):
    t.outage = t.random.uniform(12, 60)
    t.fly(at=8, after=64).put(ODOMETRY, links.holes(t.outage))


@row("Stamps 0.08 to 0.2 s off, in 6 m dashes", silence=NO_SILENCE, says="time offset")
def _(t):
    offset = t.random.uniform(0.08, 0.2) * t.random.choice((-1, 1))
    t.fly(manoeuvres.dashes, 6.0, 3.0, at=0, after=18)
    t.always(ODOMETRY, links.delayed(lambda _: 0.15), links.clock_step(offset))
    t.healthy = t.data[ODOMETRY]


@row("Capture stamped on arrival; Wi-Fi stalls each second", silence=0.3, says="stamped on arrival")
def _(t):
    stall = t.random.uniform(0.1, 0.2)
    t.capture(after=12).put(ODOMETRY, links.delayed(lambda s: max(stall - s % 1, 0) + s % 1 * 1e-3))
    t.data[ODOMETRY] = [(r, s._replace(stamp=r - 10**6)) for r, s in t.data[ODOMETRY]]
    t.data[ODOMETRY][1:] = [b for a, b in pairwise(t.data[ODOMETRY]) if b[0] > a[0]]
    t.healthy = t.data[ODOMETRY]


@row("Capture with 3° of noise in roll", within=0.05, silence=NO_SILENCE)
def _(t):
    sigma = math.radians(t.about(3))
    roll = posed(lambda X, _: Pose(X.p, X.R @ Rotation.from_rpy(t.random.gauss(0, sigma), 0, 0)))
    t.capture(after=12).put(ODOMETRY, roll)


@row("The attitude steps by 9°, or the yaw is reset", within=0.3, silence=0.5)
def _(t):
    step = scale(t.capture().way(), math.radians(t.about(9)))
    turn = Rotation.from_rate(t.random.choice((step, (0.0, 0.0, t.random.uniform(0.1, 3)))))
    t.put(ODOMETRY, posed(lambda X, _: Pose(X.p, turn @ X.R)))


@row("Capture; the gyro is 3 % off, 4° askew and 16 ms late", within=0.1, silence=NO_SILENCE)
def _(t):
    t.capture(manoeuvres.circle, 2.0, 3.0, at=0, after=40)
    R = Rotation.from_rate(t.way(), math.radians(4))
    rates = [scale(R.apply(sample.rate), 1.03) for _, sample in t.data[FLIGHT_IMU]]
    t.always(FLIGHT_IMU, links.each(lambda s, _, index: s._replace(rate=rates[max(index - 3, 0)])))


@row("A bump from 1.7 m/s on a lone 4 g IMU", within=0.3, silence=1.5)
def _(t):
    velocity = t.random.choice(((1.7, 0.0, 0.0), (0.0, 0.0, -1.7)))
    t.fly(manoeuvres.bump, 6.002, velocity, 0.01, at=5.9, after=5).only(CAMERA_IMU)
    t.always(CAMERA_IMU, links.clipped(4 * G, math.inf))


@row("A deck heaves by 0.15 m", within=0.05, silence=NO_SILENCE)
def _(t):
    t.fly(heave, t.random.choice((4.0, 6.0, 9.0)), at=0, after=24, motion="rest")


@row("Capture sends the origin for 0.4 to 1.5 s", within=0.05, silence=0.5)
def _(t):
    t.capture().outage = t.random.uniform(0.4, 1.5)
    t.parameters["vins.fixed_world"] = t.random.random() < 0.5
    t.put(ODOMETRY, posed(lambda X, s: Pose() if s < t.outage else X))


@row("A jump, and back after 0.5 to 4 s", within=0.3, silence=0.5, ends_exactly=True)
def _(t):
    size, seconds = t.random.uniform(0.7, 5), t.random.uniform(0.5, 4)
    t.fly().put(ODOMETRY, shifted(t.way(), lambda s: size * (s < seconds)))
