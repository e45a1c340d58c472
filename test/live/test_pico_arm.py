"""A played controller drives a target, with the manual's parameter file."""

import math
import time

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation as Scipy
from sensor_msgs.msg import Joy

from support.hand import manuals_parameters
from support.live import LATCHED, look_up, stamp_of, wait_for, xyz, xyzw
from support.tf import link

POSE, TF = "geometry_msgs/msg/PoseStamped", "tf2_msgs/msg/TFMessage"
# As in the manual.
HOME, LOW, HIGH = (0.4, 0.0, 0.3), (0.2, -0.3, 0.1), (0.7, 0.3, 0.6)
SPEED, TURN_RATE = 0.4, math.radians(120)


class Operator:
    """Plays a controller at about 90 Hz, and an arm that is always at the newest target."""

    def __init__(self, ros, targets):
        self.grip, self.velocity, self.lag_rate, self.lost = 0.0, 0.0, 0.0, False
        self.robot_is_on, self.playing, self._targets = False, True, targets
        self._hand = ros.publisher("/vr/right_controller", POSE)
        self._joy = ros.publisher("/vr/right_joy", "sensor_msgs/msg/Joy")
        self._tf = ros.publisher("/tf", TF, 10)
        ros.in_background(self._play)

    def _play(self):
        x = lag = 0.0
        while self.playing:
            time.sleep(0.011)
            x += self.velocity / 90
            lag = lag + self.lag_rate / 90 if self.lag_rate else 0
            hand, now = PoseStamped(), time.time_ns()
            hand.header.stamp.sec, hand.header.stamp.nanosec = divmod(now - int(lag * 1e9), 10**9)
            p, q = hand.pose.position, hand.pose.orientation
            if not self.lost:
                p.x, p.y, p.z = x, 1.2 + 1e-4 * math.sin(now), -0.4
            q.y, q.w = math.sin(x), math.cos(x)
            self._joy.publish(Joy(header=hand.header, axes=[0.0, 0.0, 0.0, self.grip]))
            self._hand.publish(hand)
            if self.robot_is_on:
                self._tf.publish(self._tf.msg_type(transforms=[self._flange(now)]))

    def _flange(self, now):
        if not self._targets:
            return link("shoulder", "flange", (0.5, 0.1, 0.1), now, (1, 0, 0, 0))
        pose = self._targets[-1].pose
        position = np.subtract(xyz(pose.position), (0, 0, 0.1))
        return link("shoulder", "flange", position, now, xyzw(pose.orientation))


@pytest.fixture
def targets(ros):
    return ros.record("/servo_node/pose_target_cmds", POSE)


@pytest.fixture
def operator(ros, targets):
    operator = Operator(ros, targets)
    yield operator
    operator.playing = False


def test_a_target_through_a_clutch_a_loss_a_lag_and_a_return_home(ros, tmp_path, operator, targets):
    tf, statuses = ros.tf(), ros.statuses()
    buttons = ros.record("/pico/right_joy", "sensor_msgs/msg/Joy")
    launch = ros.launch("pico.launch.py", params=manuals_parameters(tmp_path))

    def wait_for_status(text):
        wait_for(lambda: text in statuses("/pico_node"))

    def wait_for_packets(count):
        enough = len(buttons) + count
        wait_for(lambda: len(buttons) >= enough)

    def drive(velocity, arrived):
        """A busy machine can stall the link, so the grip is pressed again when the target stops."""

        def attempt():
            operator.grip = operator.velocity = 0.0
            wait_for_packets(10)
            operator.grip, operator.velocity, count = 1.0, velocity, -1
            while count < len(targets) and not (targets and arrived(targets[-1].pose.position)):
                count = len(targets)
                wait_for_packets(10)
            return targets and arrived(targets[-1].pose.position)

        wait_for(attempt)

    def assert_silent_until_the_next_press():
        wait_for_packets(10)
        count = len(targets)
        operator.lost, operator.lag_rate = False, 0.0
        wait_for_status("tracking right_controller")
        wait_for_packets(20)
        assert len(targets) == count

    operator.grip = 1.0
    wait_for(lambda: "right_target: the robot frame base_link is not in TF" in launch.output())
    wait_for_packets(10)
    assert targets == []
    for fixed in (link("base_link", "shoulder", (0, 0, 0.1)), link("flange", "tool0", (0, 0, 0))):
        publisher = ros.publisher("/tf_static", TF, LATCHED)
        publisher.publish(publisher.msg_type(transforms=[fixed]))
    operator.robot_is_on = True
    wait_for_status("tracking right_controller")

    drive(1.5, lambda p: p.y == LOW[1])
    assert_allclose(xyz(targets[0].pose.position), (0.5, 0.1, 0.2))
    operator.lost = True
    wait_for_status("its position is exactly zero")
    assert_silent_until_the_next_press()

    drive(-0.3, lambda p: p.y > -0.25)
    operator.lag_rate = 0.25
    wait_for_status("its poses are late")
    assert_silent_until_the_next_press()

    drive(0.3, lambda p: p.y < -0.2)
    wait_for(lambda: ros.call("/pico/home").success)
    wait_for(
        lambda: xyz(targets[-1].pose.position) == HOME and abs(targets[-1].pose.orientation.x) == 1
    )
    wait_for(lambda: np.allclose(look_up(tf, "base_link", "pico_right_target")[0], HOME))

    assert {target.header.frame_id for target in targets} == {"base_link"}
    p = np.array([xyz(target.pose.position) for target in targets])
    R = Scipy.from_quat([xyzw(target.pose.orientation) for target in targets])
    dt = np.minimum(np.diff([stamp_of(target) for target in targets]) / 1e9, 0.05)
    speeds = np.linalg.norm(np.diff(p, axis=0), axis=1) / dt
    assert ((p >= LOW) & (p <= HIGH)).all()
    assert speeds.max() == pytest.approx(SPEED)
    assert ((R[1:] * R[:-1].inv()).magnitude() / dt).max() == pytest.approx(TURN_RATE)
    assert launch.stop() == 0
