"""Faults in pairs: each fault of the odometry, at the same time as each upset of another input."""

import math
from itertools import product

from support.trial_rows import AT_50_HZ, Row, run_away
from vins_mission_tf.offline.simulation import links
from vins_mission_tf.offline.simulation.odometry_faults import restart, shifted
from vins_mission_tf.offline.simulation.sensors import ATTITUDE, CAMERA_IMU, FLIGHT_IMU, ODOMETRY
from vins_mission_tf.samples import SECOND


def jump(t):
    size = t.about(3)
    t.put(ODOMETRY, shifted(t.way(), lambda _: size))


def restarted(t):
    t.outage = t.about(1.2)
    t.put(ODOMETRY, restart(t.outage, t.level))


def silent(t):
    t.outage = t.about(2)
    t.put(ODOMETRY, links.holes(t.outage))


def computer_clock_steps(t, delay):
    """A leap of hours together with a jump is left out: it may be a computer that slept."""
    t.clock_step = int(t.random.uniform(-0.9, -0.2) * SECOND), 0


def gyro_spike(t, delay):
    spike = links.each(lambda s, _, index: s if index else s._replace(rate=(0.0, 10.0, 0.0)))
    t.put(FLIGHT_IMU, spike, delay=delay)


FAULTS = {
    "Runaway": (run_away, {"within": 1.5}),
    "Jump": (jump, {"within": 0.5, "silence": 1.5}),
    "Restart": (restarted, {"within": 1, "silence": 1.5}),
    "Silence": (silent, {"within": 0.3, "silence": 1.5}),
}
UPSETS = {
    "IMU bursts": lambda t, delay: t.always(FLIGHT_IMU, AT_50_HZ, links.bursts(t.about(0.2))),
    "an IMU dies": lambda t, delay: t.put(
        t.random.choice((FLIGHT_IMU, CAMERA_IMU)), links.holes(math.inf), delay=delay
    ),
    "the autopilot's link dies": lambda t, delay: t.put(
        (ATTITUDE, FLIGHT_IMU), links.holes(math.inf), delay=delay
    ),
    "the autopilot's clock steps": lambda t, delay: t.put(
        (ATTITUDE, FLIGHT_IMU), links.clock_step(t.random.choice((-0.3, 0.3))), delay=delay
    ),
    "the computer's clock steps": computer_clock_steps,
    "a gyro spike": gyro_spike,
    "late odometry": lambda t, delay: t.put(
        ODOMETRY, links.delayed(lambda s: min(s / 10, 0.3)), delay=-4
    ),
}


def _pair(fault, upset):
    put, right_result = FAULTS[fault]

    def both(t):
        put(t.fly(after=5))
        UPSETS[upset](t, t.random.uniform(-0.5, 1.0))

    return Row(f"{fault}, and {upset}", both, **right_result)


PAIRS = [_pair(fault, upset) for fault, upset in product(FAULTS, UPSETS)]
