"""The flights that try the set-points: trajectories, velocities, and a pilot who takes over."""

import math
from functools import partial

from frames import from_yaw
from geometry_msgs.msg import Transform, Twist, TwistStamped
from pilot import HEIGHT
from results import Result
from ros import SECOND, quaternion, vector
from trajectory_msgs.msg import MultiDOFJointTrajectory, MultiDOFJointTrajectoryPoint
from trial import FAULT_SPEED, LEG_S

HALF_LENGTH = 3.0  # m
PHASE_RATE = FAULT_SPEED / HALF_LENGTH / math.sqrt(2)  # rad/s, for that speed at the crossing
RAMP_S, EIGHT_S = 1.5, 25


def eight(t):
    """Position, velocity and acceleration, from rest at the crossing."""
    fading = math.exp(-t / RAMP_S)
    phase = PHASE_RATE * (t - RAMP_S * (1 - fading))
    rate, gain = PHASE_RATE * (1 - fading), PHASE_RATE * fading / RAMP_S
    axes = []
    for n in (1, 2):
        sin, cos = HALF_LENGTH * math.sin(n * phase), HALF_LENGTH * math.cos(n * phase)
        axes.append((sin / n, cos * rate, cos * gain - n * sin * rate**2))
    return list(zip(*axes, (HEIGHT, 0.0, 0.0), strict=True))


def steer(trial, topic, path):
    """Streams `path`, a function of the seconds from now, and returns the clock of those."""
    simulation, pilot = trial.simulation, trial.pilot
    trajectories = simulation.ros.publisher(MultiDOFJointTrajectory, "mission/trajectory", 10)
    velocities = simulation.ros.publisher(TwistStamped, "mission/cmd_vel", 10)
    trial.pilot.take_off()
    simulation.wait(3)
    since = simulation.now

    def elapsed_s():
        return (simulation.now - since) / SECOND

    def program(header):
        p, v, a = path(elapsed_s())
        if topic == "setpoint":
            pilot.send_goal(header, p)
        elif topic == "cmd_vel":
            velocities(TwistStamped(header=header, twist=Twist(linear=vector(v))))
        else:
            point = MultiDOFJointTrajectoryPoint(
                transforms=[Transform(translation=vector(p), rotation=quaternion(from_yaw(0.0)))],
                velocities=[Twist(linear=vector(v))],
                accelerations=[Twist(linear=vector(a))],
            )
            trajectories(MultiDOFJointTrajectory(header=header, points=[point]))

    pilot.program, pilot.goal = program, None
    return elapsed_s


def figure_of_eight(topic, trial):
    """The error is the worst distance from where the aircraft should be at that moment."""
    elapsed_s, errors = steer(trial, topic, eight), []
    while elapsed_s() < EIGHT_S:
        trial.simulation.wait(0.1)
        errors.append(math.dist(trial.pilot.position, eight(elapsed_s())[0]))
    yield Result(f"eight-{topic}", "flown", max(errors))


def straight(t):
    return (FAULT_SPEED * t, 0.0, HEIGHT), (FAULT_SPEED, 0.0, 0.0), (0.0, 0.0, 0.0)


def abandoned(who, topic, trial):
    """At 2 m/s, the script or our process ends for good. The error is how far it then gets."""
    simulation, pilot = trial.simulation, trial.pilot
    steer(trial, topic, straight)
    simulation.wait(LEG_S)
    place, since = simulation.aircraft.p, simulation.now
    if who == "script":
        pilot.program = None
    else:
        simulation.nodes.kill_for_good()
    trial.wait_for_the_end()
    furthest = max(math.dist(p[:2], place[:2]) for p in trial.recorder.positions(since))
    yield Result(f"no-{who}-{topic}", trial.ending(), furthest)


def takeover(trial):
    """The script goes on. The error is how far the aircraft moves once it has had time to brake."""
    simulation = trial.simulation
    steer(trial, "setpoint", eight)
    simulation.wait(LEG_S)
    trial.pilot.hold()
    simulation.wait(LEG_S)
    place, since = simulation.aircraft.p, simulation.now
    simulation.wait(2 * LEG_S)
    error_m = max(math.dist(p, place) for p in trial.recorder.positions(since))
    trial.pilot.land()
    yield Result("takeover", "lands and disarms", error_m)


CASES = {
    "takeover": takeover,
    **{f"eight-{topic}": partial(figure_of_eight, topic) for topic in ("setpoint", "trajectory")},
    **{
        f"no-{who}-{topic}": partial(abandoned, who, topic)
        for who in ("script", "node")
        for topic in ("trajectory", "cmd_vel")
    },
}
