"""The trial table of the witnesses: faults that no IMU can see, and the witnesses' own faults."""

import math
from collections.abc import Callable
from typing import NamedTuple

from support.witnessed import Witnessed, creep, runaway
from vins_mission_tf.offline.simulation import links, manoeuvres, odometry_faults, wind
from vins_mission_tf.offline.simulation.sensors import (
    ATTITUDE,
    BACKUP,
    FIX,
    FLIGHT_IMU,
    GROUND_SPEED,
    ODOMETRY,
    PRESSURE,
)
from vins_mission_tf.offline.simulation.witness_faults import multipath, pressure_step

INDOORS = (FLIGHT_IMU, ATTITUDE, ODOMETRY, PRESSURE)
OUTDOORS, TWO_ODOMETRIES = (*INDOORS, FIX, GROUND_SPEED), (*INDOORS, BACKUP)
NO_SILENCE = 0.24


class Row(NamedTuple):
    """With a `silence` the pose must carry on, and without one it must have stopped for good."""

    name: str
    put: Callable
    within: float
    silence: float | None = None
    topics: tuple = INDOORS
    after: float = 20.0
    says: str = ""
    warns: bool = True
    """Whether it may."""
    step: float = math.inf

    def fly(self, seed):
        return self.put(Witnessed(seed, self.topics, self.after))

    def failures(self, result):
        stopped = result.run.status().values["state"] != "ready"
        checks = {
            f"{result.error:.2f} m off": result.error <= self.within,
            f"a step of {result.step:.2f} m": result.step <= self.step,
            f"silent for {result.silence:.2f} s": result.silence <= (self.silence or math.inf),
            "never stopped": stopped or self.silence is not None,
            f"does not say {self.says}": self.says in result.words,
            f"warns: {result.warnings}": self.warns or not result.warnings,
        }
        return [text for text, passed in checks.items() if not passed]


ROWS = []


def row(name, **right_result):
    return lambda put: ROWS.append(Row(name, put, **right_result))


def windy(t):
    return wind.gusty(4.0, t.seed)


# The odometry is wrong.


@row("A runaway of 0.2 to 0.3 m/s²", within=30)
def _(t):
    return t.fly(runaway(t.random.uniform(0.2, 0.3))).run()


@row("The same, with `guard.max_wind: 2`", within=20)
def _(t):
    return t.fly(runaway(t.random.uniform(0.2, 0.3))).run(guard__max_wind=2)


@row("The same in 4 m/s of gusty wind, with GNSS", within=20, topics=OUTDOORS)
def _(t):
    return t.fly(runaway(t.random.uniform(0.2, 0.3)), wind=windy(t)).run()


def in_a_hole(t, fault):
    hole = t.random.uniform(0.3, 1.0)
    t.fly(fault).put(FLIGHT_IMU, links.holes(hole), delay=-t.random.uniform(0, hole))
    return t.run()


@row("A slide of 3 m/s that begins in a hole of the IMU", within=15, after=10)
def _(t):
    return in_a_hole(t, runaway(speed=3.0))


@row("A runaway of 0.5 m/s² that begins in such a hole", within=15, after=12)
def _(t):
    return in_a_hole(t, runaway(0.5))


@row("A vertical runaway of 0.1 to 0.25 m/s²; one IMU at 50 Hz", within=7)
def _(t):
    t.fly(runaway(t.random.uniform(0.1, 0.25)), vertical=True)
    return t.always(FLIGHT_IMU, links.thinned(4)).run()


@row("A vertical creep that eases up to 0.5 m/s; one IMU at 50 Hz", within=7, after=24)
def _(t):
    t.fly(creep(0.5, t.random.uniform(2, 8)), vertical=True)
    return t.always(FLIGHT_IMU, links.thinned(4)).run()


@row("A vertical slide of 2 m/s that begins in a hole of the IMU", within=30)
def _(t):
    t.fly(runaway(speed=2.0), vertical=True).put(FLIGHT_IMU, links.holes(1.0), delay=-0.2)
    return t.run()


@row("A runaway of 0.5 to 1 m/s² in a hover; one IMU at 50 Hz", within=10, after=12)
def _(t):
    fault, vertical = runaway(t.random.uniform(0.5, 1)), t.random.random() < 0.5
    t.fly(fault, vertical, manoeuvre=manoeuvres.Manoeuvre())
    return t.always(FLIGHT_IMU, links.thinned(4)).run()


@row("A runaway of 2 m/s²; 6 m/s² of vibration at 50 Hz", within=40, after=10, says="nearly blind")
def _(t):
    t.fly(runaway(2.0)).always(FLIGHT_IMU, links.thinned(4))
    return t.put(FLIGHT_IMU, links.vibration(6.0, t.seed), delay=2 - t.start).run()


# A second odometry takes over.

TAKES_OVER = {"silence": 0.5, "topics": TWO_ODOMETRIES, "says": "takes over"}


@row("The first odometry dies", within=0.3, step=0.05, **TAKES_OVER)
def _(t):
    return t.fly().put(ODOMETRY, links.holes(math.inf)).run()


@row("It restarts after 15 s", within=0.3, step=0.05, **TAKES_OVER | {"says": "/odometry takes"})
def _(t):
    return t.fly().put(ODOMETRY, odometry_faults.restart(15.0, True)).run()


@row("It runs away at 2 m/s²", within=1, step=0.2, after=10, **TAKES_OVER)
def _(t):
    return t.fly().put(ODOMETRY, odometry_faults.runaway((0.6, 0.8, 0.0), 2.0)).run()


@row("It runs away at 0.25 m/s²", within=10, step=0.3, **TAKES_OVER)
def _(t):
    return t.fly().put(ODOMETRY, odometry_faults.runaway((0.6, 0.8, 0.0), 0.25)).run()


# The odometry is right, and a witness is wrong.

CARRIES_ON = {"within": 0.3, "silence": NO_SILENCE}


@row("4 m/s of gusty wind", warns=False, topics=OUTDOORS, **CARRIES_ON)
def _(t):
    return t.fly(wind=windy(t)).run()


@row("The same without GNSS", warns=False, **CARRIES_ON)
def _(t):
    return t.fly(wind=windy(t)).run()


@row("One gust of 5 m/s", **CARRIES_ON)
def _(t):
    gust = wind.rising(wind.gusty(5.0, t.seed), t.start, t.random.uniform(1, 4), lasts=2)
    return t.fly(wind=gust).run()


@row("Out of a door, into 6 m/s of wind", **CARRIES_ON)
def _(t):
    return t.fly(wind=wind.rising(wind.gusty(6.0, t.seed), t.start, t.random.uniform(1, 15))).run()


@row("The pressure steps by 4 to 30 m", **CARRIES_ON)
def _(t):
    metres = t.random.uniform(4, 30) * t.random.choice((-1, 1))
    t.fly().put(PRESSURE, pressure_step(metres, t.random.uniform(0.1, 1)))
    return t.always(FLIGHT_IMU, links.thinned(4)).run()


@row("Multipath of 1 to 5 m/s", topics=OUTDOORS, **CARRIES_ON)
def _(t):
    pull = multipath(t.random.uniform(1, 5), t.random.uniform(0, 7), t.random.uniform(2, 20))
    return t.fly(wind=windy(t)).put(GROUND_SPEED, pull).run()


@row("The backup runs away at 0.1 to 2 m/s²", topics=TWO_ODOMETRIES, **CARRIES_ON)
def _(t):
    size = 10 ** t.random.uniform(-1, 0.3)
    return t.fly().put(BACKUP, odometry_faults.runaway((0.6, 0.8, 0.0), size)).run()


def carried(t):
    """It moves without leaning, so it feels each acceleration and no drag."""
    return manoeuvres.Manoeuvre(pushed=manoeuvres.dashes(t.random.uniform(4, 12), 6.0).path)


@row("A rover on a ramp, or an aircraft in the hand", **CARRIES_ON)
def _(t):
    return t.fly(manoeuvre=carried(t), drag=0.0).run()
