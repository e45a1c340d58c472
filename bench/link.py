"""Times set-points, the checklist and `status`:  scripts/with-ros jazzy python bench/link.py

A set-point is timed from its bytes to the bytes that leave, without DDS, beside a plain rclpy relay
that turns it into L and checks nothing. Each figure is the least CPU time of several runs.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from signal import SIGINT

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Transform, Twist, TwistStamped, Vector3
from rclpy.serialization import deserialize_message, serialize_message
from trajectory_msgs.msg import MultiDOFJointTrajectory, MultiDOFJointTrajectoryPoint
from transforms3d.quaternions import qmult, quat2mat

from vins_mission_tf import wire
from vins_mission_tf.chains.alignment import AlignmentChain
from vins_mission_tf.chains.autopilot.autopilot import REVIEW_PERIOD
from vins_mission_tf.offline.bags import open_bag
from vins_mission_tf.offline.host import ReplayHost
from vins_mission_tf.offline.simulation import Flight, simulate
from vins_mission_tf.settings import load_settings

ROOT = Path(__file__).parents[1]
Q_LM, P_LM = np.array([0.8, 0, 0, 0.6]), np.array([1.0, 2, 3])
R_LM = quat2mat(Q_LM)


def cpu_us(run, number):
    return min(timeit.repeat(run, timer=time.process_time, number=number)) / number * 1e6


def trajectory(count):
    twists = [Twist(linear=Vector3(x=1.0))]
    points = [
        MultiDOFJointTrajectoryPoint(
            transforms=[Transform(translation=Vector3(x=n / 100, z=1.0))],
            velocities=twists,
            accelerations=twists,
            time_from_start=Duration(sec=n // 100, nanosec=n % 100 * 10**7),
        )
        for n in range(count)
    ]
    return MultiDOFJointTrajectory(points=points)


def turn(v, offset=0.0):
    v.x, v.y, v.z = (R_LM @ (v.x, v.y, v.z) + offset).tolist()


def plain_relay(raw, kind):
    message = deserialize_message(raw, kind)
    if kind is TwistStamped:
        turn(message.twist.linear)
        return serialize_message(message)
    # Like us, it converts and sends only the point that is due.
    (point,) = message.points = message.points[:1]
    turn(point.transforms[0].translation, P_LM)
    turn(point.velocities[0].linear)
    turn(point.accelerations[0].linear)
    q = point.transforms[0].rotation
    q.w, q.x, q.y, q.z = qmult(Q_LM, (q.w, q.x, q.y, q.z)).tolist()
    return serialize_message(message)


def in_the_node(folder):
    box = {"setpoint.min_xyz": (-50, -50, -1), "setpoint.max_xyz": (50, 50, 9)}
    chain = AlignmentChain(
        load_settings(folder / "params.yaml", {"autopilot.feed": "mavros"} | box)
    )
    host = ReplayHost([chain])
    with open_bag(folder / "bag") as bag:
        receivers = host.receivers(bag)
        host.run(bag.messages(receivers), receivers)
    sent = {}
    for port in chain.outputs:
        encode = wire.encoder(port)
        host.listen(port, lambda sample, t=port.topic, e=encode: sent.update({t: e(sample)}))
    inputs = {port.topic: port for port in chain.inputs}
    for name, topic, message, number in (
        ("A velocity", "cmd_vel", TwistStamped(twist=Twist(linear=Vector3(x=1.0))), 500),
        ("A trajectory of 1 point", "trajectory", trajectory(1), 500),
        ("A trajectory of 100 points", "trajectory", trajectory(100), 10),
        ("A trajectory of 10,000 points", "trajectory", trajectory(10_000), 1),
    ):
        raw, kind, port = serialize_message(message), type(message), inputs[f"/mission/{topic}"]
        receive = wire.receiver(port, f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}")
        ours = cpu_us(lambda: receive(raw, host.now), number)  # noqa: B023 (called at once)
        assert sent.pop("/mavros/setpoint_raw/local")
        assert not port.drops
        plain = cpu_us(lambda: plain_relay(raw, kind), number)  # noqa: B023
        print(f"| {name} | {ours:,.0f} µs | {plain:,.0f} µs | {plain / ours:.1f}× |")

    autopilot, verdict = chain._autopilot, chain.verdict(host.now)
    ticks = iter(range(host.now, 2**63, REVIEW_PERIOD))
    cost = cpu_us(lambda: autopilot.tick(lambda: verdict, next(ticks)), 1)
    print(f"| The checklist, five times a second | {cost:.0f} µs | | |")


def status(folder):
    """The whole command, against the running launch."""
    arguments = f"params:={folder}/params.yaml", f"bag:={folder}/bag"
    command = [sys.executable, ROOT / "scripts/ros2_launch.py", "mission.launch.py", *arguments]
    launch, runs = subprocess.Popen(command, stdout=subprocess.DEVNULL), []
    try:
        for _ in range(20):
            start = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            command = [sys.executable, "-m", "vins_mission_tf.cli", "status"]
            ready = subprocess.run(command, stdout=subprocess.DEVNULL).returncode == 0
            end = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            runs += [np.subtract(end, start)] * ready
            if len(runs) == 5:
                break
    finally:
        launch.send_signal(SIGINT)
        launch.wait()
    wall_s, cpu_s = np.median(runs, axis=0)
    print(f"| `status`, median of five | {wall_s:.1f} s, with {cpu_s:.2f} s of CPU | | |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VINS_MISSION_TF_STATE_DIR"] = scratch
        simulate(Flight(duration=40, imu_rate=100), flight := Path(scratch, "flight"))
        print("| Interface | Ours | Plain relay | Faster by |\n|---|---|---|---|")
        in_the_node(flight)
        status(flight)
