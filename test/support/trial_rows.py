"""The trial table: each kind of fault, how to put it in, and the right result."""

import math
import random
from collections.abc import Callable
from typing import NamedTuple

from support.trials import EVERY_INPUT, Trial
from vins_mission_tf.geometry import Rotation
from vins_mission_tf.geometry.conventions import G
from vins_mission_tf.geometry.vector import UP, add_scaled, scale
from vins_mission_tf.offline.simulation import links, manoeuvres
from vins_mission_tf.offline.simulation.manoeuvres import ease
from vins_mission_tf.offline.simulation.odometry_faults import (
    restart,
    runaway,
    shifted,
    steps,
    warped,
)
from vins_mission_tf.offline.simulation.sensors import ATTITUDE, CAMERA_IMU, FLIGHT_IMU, ODOMETRY
from vins_mission_tf.samples import SECOND

# Poses come every 0.1 s, and the chain goes stale at 0.24 s.
NO_SILENCE = 0.24
AT_50_HZ = links.thinned(4)


class Row(NamedTuple):
    """A row with a `silence` must not be lost. `says` must be in the log, and `never` must not."""

    name: str
    put: Callable
    within: float = math.inf
    silence: float | None = None
    speed_error: float = math.inf
    angle_error: float = math.inf
    says: str = ""
    never: str = ""
    stops: bool = False
    ends_exactly: bool = False
    """Whether the last pose must be in the first frame, to a millimetre."""

    @property
    def carries_on(self):
        return self.silence is not None and "unaway" not in self.name + self.says

    def fly(self, seed, real=None):
        trial = Trial(random.Random(f"{self.name}{seed}"), real, carries_on=self.carries_on)
        self.put(trial)
        return trial.run()

    def failures(self, outcome):
        back = self.silence is None or (not outcome.lost and outcome.silence <= self.silence)
        checks = {
            "stopped before the fault": not outcome.was_stopped,
            f"{outcome.error:.2f} m off": outcome.error <= self.within,
            f"{outcome.speed_error:.2f} m/s off": outcome.speed_error <= self.speed_error,
            f"{outcome.angle_error:.1f}° off": outcome.angle_error <= self.angle_error,
            "lost" if outcome.lost else f"silent for {outcome.silence:.2f} s": back,
            "goes on": outcome.lost or not self.stops,
            f"ends {outcome.last_error:.3f} m off": outcome.last_error < 1e-3
            or not self.ends_exactly,
            f"does not say {self.says}": self.says in outcome.words,
            f"says {self.never}": not self.never or self.never not in outcome.words,
        }
        return [text for text, passed in checks.items() if not passed]


ROWS = []


def row(name, **right_result):
    return lambda put: ROWS.append(Row(name, put, **right_result))


def run_away(trial, delay=0.0):
    trial.put(ODOMETRY, runaway(trial.way(), trial.about(2.0)), delay=delay)


# The odometry is wrong.


@row("Runaway", within=0.75, says="runaway")
def _(t):
    t.fly(after=5).put(ODOMETRY, runaway(t.way(), 2.0))


@row("Runaway; 50 Hz flight IMU in bursts", within=1)
def _(t):
    run_away(t.fly().always(FLIGHT_IMU, AT_50_HZ, links.bursts(t.about(0.2))))


@row("Runaway; flight IMU with holes", within=1)
def _(t):
    run_away(t.fly().always(FLIGHT_IMU, links.holes(t.about(0.1), 1.0)))


@row("Runaway; the only IMU with holes", within=3)
def _(t):
    run_away(t.fly().only(FLIGHT_IMU).always(FLIGHT_IMU, links.holes(t.about(0.1), 1.0)))


@row("Runaway; 50 Hz flight IMU with vibration", within=1)
def _(t):
    run_away(
        t.fly().always(FLIGHT_IMU, AT_50_HZ).put(FLIGHT_IMU, links.vibration(t.about(3)), delay=-5)
    )


@row("Runaway about a hole in every input", within=4)
def _(t):
    run_away(t.fly(after=9), delay=t.random.uniform(0, 1.5))
    t.put(EVERY_INPUT, links.holes(t.about(0.5)), delay=0.5)


@row("Vertical runaway; one IMU at 50 Hz", within=2)
def _(t):
    t.fly(level=True).only(FLIGHT_IMU).always(FLIGHT_IMU, AT_50_HZ)
    t.put(ODOMETRY, runaway(UP, t.about(2.0) * t.random.choice((-1, 1))))


@row("Silent, then sliding", within=1.5)
def _(t):
    t.fly(after=9).put(ODOMETRY, links.holes(t.about(0.4)), runaway(t.way(), speed=t.about(2.0)))


@row("Restarted, and believing that it hovers", within=1.5)
def _(t):
    t.fly(manoeuvres.circle, 3.0, 30.0, after=9).put(ODOMETRY, restart(t.about(0.6), t.level))
    first, second = [s for _, s in t.data[ODOMETRY] if s.stamp >= t.start][:2]
    t.put(ODOMETRY, runaway(add_scaled(second.pose.p, first.pose.p, -1), speed=-10))


@row("Steps of 0.4 m each 0.5 s", within=2)
def _(t):
    t.fly(after=15).put(ODOMETRY, steps(t.way(), t.about(0.4), 0.5))


@row("Steps of 0.12 m each 0.25 s", within=2)
def _(t):
    t.fly(after=15).put(ODOMETRY, steps(t.way(), t.about(0.12), 0.25))


@row("Runaway of 1 m/s²", within=3)
def _(t):
    t.fly(after=9).put(ODOMETRY, runaway(t.way(), t.about(1.0)))


@row("Runaway of 0.5 m/s², level world", within=3)
def _(t):
    t.fly(after=11, level=True).put(ODOMETRY, runaway(t.way(), t.about(0.5)))


@row("Runaway that grows by 0.2 m/s³", within=8)
def _(t):
    t.fly(after=11).put(ODOMETRY, runaway(t.way(), jerk=t.about(0.2)))


@row("Drift while disarmed", within=0.5, says="drift")
def _(t):
    speed = 10 ** t.random.uniform(-1.4, 0.5)
    t.fly(motion="rest", at=5.0, after=14).put(ODOMETRY, runaway(t.way(), speed=speed))


@row("One twist of 500 m/s", speed_error=1, silence=NO_SILENCE)
def _(t):
    wild = scale(t.fly(after=2, level=True).way(), t.about(500))
    t.put(ODOMETRY, links.each(lambda s, _, index: s if index else s._replace(linear=wild)))


@row("One 0.45 m step", within=0.5, speed_error=1, silence=0.45)
def _(t):
    size = t.random.uniform(0.1, 0.46)
    t.fly(after=3).put(ODOMETRY, shifted(t.way(), lambda _: size))


@row("Two publishers 0.3 m apart", within=0.1, silence=NO_SILENCE, says="two publishers")
def _(t):
    size, later = t.about(0.3), int(t.random.uniform(0.01, 0.09) * SECOND)
    first = t.fly(after=4).data[ODOMETRY]
    t.put(ODOMETRY, shifted(t.way(), lambda _: size))
    second = [
        (
            r + later,
            s._replace(stamp=s.stamp + later, pose=s.pose._replace(p=_between(s, n, later))),
        )
        for (r, s), (_, n) in zip(t.data[ODOMETRY], t.data[ODOMETRY][1:], strict=False)
        if s.stamp >= t.start
    ]
    t.data[ODOMETRY] = sorted(first + second, key=lambda message: message[0])


def _between(a, b, later):
    return add_scaled(a.pose.p, add_scaled(b.pose.p, a.pose.p, -1), later / (b.stamp - a.stamp))


# The odometry is right, or right again.


@row("Every input lost for 1.3–3 s", within=0.3, silence=2)
def _(t):
    t.outage = t.random.uniform(1.3, 3)
    t.fly().put(EVERY_INPUT, links.holes(t.outage))


@row("Our process paused for 1.3–3 s", within=0.3, silence=2)
def _(t):
    t.fly().outage = pause = t.random.uniform(1.3, 3)
    for topic, kept in zip(EVERY_INPUT, (10, 2, 0.5, 0.5), strict=True):
        # DDS keeps the newest hundred messages of each topic.
        t.put(topic, links.delayed(lambda s: max(pause - s, 0)), links.holes(pause - kept))


@row("VINS silent for 2–4 s", within=0.3, silence=1.5)
def _(t):
    t.outage = t.random.uniform(2, 4)
    t.fly().put(ODOMETRY, links.holes(t.outage))


@row("Restart with a gap of 2–3 s", within=1, silence=1.5)
def _(t):
    t.outage = t.random.uniform(2, 3)
    t.fly().put(ODOMETRY, restart(t.outage, t.level))


@row("Runaway for 2 s, silence, restart", within=1.5, silence=1.5)
def _(t):
    t.fly(after=8).outage = 3
    run_away(t)
    after = [m for m in t.healthy if m[1].stamp >= t.start + 2 * SECOND]
    t.data[ODOMETRY] = t.data[ODOMETRY][: -len(after)] + list(restart(1.0, t.level)(iter(after)))


@row("3 m jump", within=0.25, silence=0.4)
def _(t):
    size = t.about(3)
    t.fly(after=3).put(ODOMETRY, shifted(t.way(), lambda _: size))


@row("Three glitches of 0.8 m", within=0.3, silence=0.7)
def _(t):
    size = t.about(0.8)
    t.fly().put(ODOMETRY, shifted(t.way(), lambda s: size * (s < 5 and (s + 0.01) % 2 < 0.2)))


@row("The autopilot's stamps step", within=0.3, silence=NO_SILENCE, says="the clock of /mavros")
def _(t):
    step = t.random.uniform(0.1, 0.5) * t.random.choice((-1, 1))
    t.fly(*() if t.real else (manoeuvres.dashes, 6.0, 3.0))
    t.put((ATTITUDE, FLIGHT_IMU), links.clock_step(step))
    if t.random.random() < 0.5:
        t.only(FLIGHT_IMU)


@row("The computer's clock steps", within=0.3, silence=0.5, says="the computer's clock")
def _(t):
    t.fly(*() if t.real else (manoeuvres.circle, 5.0, 12.0))
    step = t.random.choice((-0.2, -0.5, 3600))
    t.clock_step = int(step * SECOND), t.random.choice((0, SECOND))


@row("One gyro sample of 10 rad/s", within=0.3, angle_error=1, silence=NO_SILENCE)
def _(t):
    rate = scale(t.fly(after=5).only(FLIGHT_IMU).way(), t.about(10))
    rate = t.random.choice((rate, (0.0, 0.0, 10.0)))
    t.always(FLIGHT_IMU, AT_50_HZ)
    t.put(FLIGHT_IMU, links.each(lambda s, _, index: s if index else s._replace(rate=rate)))


@row("A flip that saturates the only gyro", within=0.3, angle_error=1, silence=2)
def _(t):
    t.fly(manoeuvres.flip, 6.0, t.random.choice((0.7, 0.9)), at=5.9, after=5).only(FLIGHT_IMU)
    t.always(FLIGHT_IMU, links.clipped(16 * G, t.random.choice((math.radians(500), 7.0))))


@row("A rotor tone at 50 Hz", within=0.3, silence=NO_SILENCE)
def _(t):
    t.fly(after=12).always(FLIGHT_IMU, AT_50_HZ)
    t.put(FLIGHT_IMU, links.rotor_tone(t.about(3), 104, 2))
    if t.random.random() < 0.5:
        t.only(FLIGHT_IMU)


@row("A bump between 50 Hz samples", within=0.3, silence=1.5)
def _(t):
    velocity = t.random.choice(((1.0, 0.0, 0.0), (0.0, 0.0, -1.0)))
    t.fly(manoeuvres.bump, 6.005, velocity, 0.01, at=5.9, after=5).always(FLIGHT_IMU, AT_50_HZ)
    t.always(CAMERA_IMU, links.clipped(4 * G, math.inf))
    if t.random.random() < 0.5:
        t.only(FLIGHT_IMU)


@row("A bump on a lone 4 g IMU", within=0.3, silence=1.5)
def _(t):
    velocity = t.random.choice(((1.5, 0.0, 0.0), (0.0, 0.0, -1.5)))
    t.fly(manoeuvres.bump, 6.002, velocity, 0.01, at=5.9, after=5).only(CAMERA_IMU)
    t.always(CAMERA_IMU, links.clipped(4 * G, math.inf))


@row("VINS's tilt settles, then a half turn", silence=NO_SILENCE)
def _(t):
    error = scale(t.fly(manoeuvres.half_turn, 6.0, at=0, after=16, level=True).way(), t.about(0.07))
    settled = t.random.uniform(1, 5)

    def tilted(sample, seconds, _):
        R = Rotation.from_rate(error, 1 - ease((seconds - 2.5) / settled))
        return sample._replace(pose=sample.pose._replace(R=R @ sample.pose.R))

    t.always(ODOMETRY, links.each(tilted))


@row(
    "A stereo world tilts; a second flight", silence=NO_SILENCE, says="runaway", never="usable IMU"
)
def _(t):
    t.fly(manoeuvres.two_flights, 12.0, 6.0, at=0, after=33, level=False)
    tilt = scale(t.way(), math.radians(t.random.uniform(7, 10)))
    t.put(ODOMETRY, warped(turn=lambda s: Rotation.from_rate(tilt, ease(s / 12))))
    t.healthy = t.data[ODOMETRY]
    run_away(t, delay=31)
    t.end -= 2 * SECOND


@row("Late by 0.42 s, and once by 0.57 s", within=0.3, silence=0.4)
def _(t):
    t.fly().put(ODOMETRY, links.delayed(lambda s: 0.36 * min(s / 3, 1) + 0.15 * (4 <= s < 4.05)))


@row("A scale error of 20 % at 5 m/s", silence=NO_SILENCE, says="scale", never="runaway")
def _(t):
    t.fly(manoeuvres.circle, 5.0, 6.0, t.random.random() < 0.5, at=0, after=18)
    t.put(ODOMETRY, warped(1 + t.about(0.2) * t.random.choice((-1, 1))))


@row("4.7 g on the camera's 4 g IMU", within=0.3, silence=NO_SILENCE)
def _(t):
    t.fly(manoeuvres.punch, 6.0, 3.7 * G, at=5.9, after=5)
    t.always(CAMERA_IMU, links.clipped(4 * G, math.inf))
