"""One operator picks, places and records with buttons alone, and the recording is exported."""

import json
import math
import time

import numpy as np
from geometry_msgs.msg import PoseStamped
from numpy.testing import assert_allclose
from pyarrow import parquet
from rosidl_runtime_py.utilities import get_message
from sensor_msgs.msg import JointState, Joy

from support.cli import cli
from support.hand import manuals_parameters
from support.live import wait_for, xyz
from support.tf import link
from vins_mission_tf.offline.bags import BagWriter

POSE, TF, JOY = "geometry_msgs/msg/PoseStamped", "tf2_msgs/msg/TFMessage", "sensor_msgs/msg/Joy"
JOINTS, GRIPPER = "sensor_msgs/msg/JointState", "std_msgs/msg/Float64MultiArray"
RECORDED = {
    "/pico/episode": "std_msgs/msg/String",
    "/pico/right_target": POSE,
    "/gripper_controller/commands": GRIPPER,
    "/tf": TF,
    "/joint_states": JOINTS,
}
HOME, CUBE, BOX = (0.4, 0.0, 0.3), (0.45, 0.05, 0.22), (0.45, -0.05, 0.22)
# Each is a controller and a place in its Joy's buttons, as the manual binds them.
X, Y, A, B, LEFT_STICK = ("left", 0), ("left", 1), ("right", 0), ("right", 1), ("left", 3)


class Cell:
    """Plays a headset, and an arm that obeys its commands and carries a cube that it grips."""

    def __init__(self, ros):
        self.targets = ros.record("/servo_node/pose_target_cmds", POSE)
        self.fingers = ros.record("/gripper_controller/commands", GRIPPER)
        self.marks = ros.record("/pico/episode", "std_msgs/msg/String")
        topics = {
            "/tf": TF,
            "/joint_states": JOINTS,
            "/vr/head": POSE,
            "/vr/right_controller": POSE,
        }
        topics |= {"/vr/left_joy": JOY, "/vr/right_joy": JOY}
        self._out = {topic: ros.publisher(topic, kind, 10) for topic, kind in topics.items()}
        self.tool, self.cube, self._hand = (
            np.array(HOME),
            np.array(CUBE),
            np.array([0.3, -0.2, -0.3]),
        )
        self.trigger = 0.0

    def play(self, packets, button=None, by=None):
        """`by` is in the robot's axes, and holds the grip."""
        for _ in range(packets):
            time.sleep(0.011)
            now, pose = time.time_ns(), PoseStamped()
            pose.header.stamp.sec, pose.header.stamp.nanosec = divmod(now, 10**9)
            for side in ("left", "right"):
                axes = [0.0, 0.0, self.trigger, float(by is not None)]
                joy = Joy(header=pose.header, axes=axes if side == "right" else [0.0] * 4)
                joy.buttons = [int(button == (side, n)) for n in range(4)]
                self._out[f"/vr/{side}_joy"].publish(joy)
            self._hand += 0 if by is None else by / packets
            for name, (x, y, z) in (("head", (0.0, 0.0, 0.1)), ("right_controller", self._hand)):
                p = pose.pose.position
                p.x, p.y, p.z = -y, z + 1e-6 * math.sin(now), -x
                self._out[f"/vr/{name}"].publish(pose)
            self._obey(now)

    def _obey(self, now):
        finger = self.fingers[-1].data[0] if self.fingers else 0.04
        carried = finger < 0.01 and math.dist(self.tool, self.cube) < 0.01
        if self.targets:
            self.tool = np.array(xyz(self.targets[-1].pose.position))
        if carried:
            self.cube = self.tool
        tool = link("base_link", "tool0", self.tool, now, (1, 0, 0, 0))
        self._out["/tf"].publish(self._out["/tf"].msg_type(transforms=[tool]))
        self._out["/joint_states"].publish(JointState(name=["finger"], position=[finger]))

    def until(self, done, *play):
        """A busy machine can stall the link, and an operator then presses again."""

        def attempt():
            self.play(10)
            self.play(*(value() if callable(value) else value for value in play))
            self.play(10)
            return done()

        wait_for(attempt)

    def mark(self, button, state):
        count = len(self.marks)
        self.until(lambda: len(self.marks) > count, 5, button)
        mark = json.loads(self.marks[-1].data)
        assert mark["state"] == state
        return mark

    def reach(self, goal):
        self.until(lambda: math.dist(self.tool, goal) < 0.005, 35, None, lambda: goal - self.tool)

    def pick_and_place(self):
        self.cube = np.array(CUBE)
        self.mark(X, "started")
        for goal, trigger, finger in ((CUBE, 1.0, 0.0), (BOX, 0.0, 0.04)):
            self.reach(goal)
            self.play(5)
            self.trigger = 1.0
            self.play(5)
            self.trigger = trigger
            self.until(lambda finger=finger: self.fingers and self.fingers[-1].data[0] == finger, 1)
        mark = self.mark(A, "kept")
        self.until(lambda: math.dist(self.tool, HOME) < 1e-6, 130, B)
        assert_allclose(self.cube, BOX, atol=0.005)
        return not mark["problem"]


def test_two_episodes_with_buttons_alone(ros, tmp_path):
    recorded, cell, parameters = [], Cell(ros), manuals_parameters(tmp_path)
    for topic, kind in RECORDED.items():

        def keep(raw, topic=topic):
            recorded.append((topic, time.time_ns(), raw))

        ros.node.create_subscription(get_message(kind), topic, keep, 1000, raw=True)
    launch = ros.launch("pico.launch.py", params=parameters)
    cell.until(lambda: "the origin is now at the head" in launch.output(), 5, LEFT_STICK)
    cell.until(lambda: cell.targets, 5, None, np.zeros(3))
    cell.mark(X, "started")
    cell.mark(Y, "discarded")
    good = []
    wait_for(lambda: good.append(cell.pick_and_place()) or sum(good) == 2, patience=120)
    assert launch.stop() == 0

    with BagWriter(tmp_path / "bag") as bag:
        for topic, receipt, raw in list(recorded):
            bag.topic(topic, RECORDED[topic])(receipt, raw)
    options = ("--params", parameters, "--out", tmp_path / "set", "--task", "Box the cube")
    result = cli("export", tmp_path / "bag", *options)
    assert result.out == f"Episodes: 2 exported, 1 discarded, {len(good) - 2} left out\n"
    data = parquet.read_table(tmp_path / "set/data/chunk-000/file-000.parquet").to_pydict()
    for episode in (0, 1):
        rows = np.equal(data["episode_index"], episode)
        for key in ("action", "observation.state"):
            finger, position = np.array(data[key])[rows, 0], np.array(data[key])[rows, 1:4]
            assert_allclose(finger[[0, -1]], 0.04)
            assert_allclose(position[0], HOME, atol=0.005)
            assert_allclose(position[finger == 0][[0, -1]], (CUBE, BOX), atol=0.005)
