"""`square`, against an aircraft that is at once wherever the test puts it."""

import time

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Bool, UInt32

from support.live import LATCHED, PATIENCE, executable, wait_for, xyz, xyzw

POSE = "geometry_msgs/msg/PoseStamped"


def test_it_flies_the_corners_in_turn_while_ready_and_gives_up_in_a_new_frame(ros):
    setpoints = ros.record("/mission/setpoint", POSE)
    poses = ros.publisher("/mission/pose", POSE, 10)
    ready = ros.publisher("/mission/ready", "std_msgs/msg/Bool", 10)
    count = ros.publisher("/mission/frame_count", "std_msgs/msg/UInt32", LATCHED)
    count.publish(UInt32(data=1))
    example = ros.start(executable("square"))
    may_fly = ros.publisher("/mission/ready_to_fly", "std_msgs/msg/Bool", 10)
    wait_for(may_fly.get_subscription_count)
    for _ in range(10):
        ready.publish(Bool(data=True))
        may_fly.publish(Bool(data=False))
        poses.publish(PoseStamped())
        time.sleep(0.05)
    assert not setpoints
    may_fly.publish(Bool(data=True))

    def goal_at(place, is_ready=True):
        """Stays there for five set-points, and returns the last."""
        pose, enough = PoseStamped(), len(setpoints) + 5
        pose.header.frame_id = "uav1/mission"
        pose.pose.position.x, pose.pose.position.y, pose.pose.position.z = map(float, place)

        def report():
            ready.publish(Bool(data=is_ready))
            poses.publish(pose)
            return len(setpoints) >= enough

        wait_for(report)
        return xyz(setpoints[-1].pose.position)

    assert goal_at((0, 0, 0)) == (0, 0, 1.5)
    wait_for(lambda: goal_at((0, 0, 1.4)) == (2, 0, 1.5))
    assert goal_at((1.7, 0, 1.5), is_ready=False) == (2, 0, 1.5)
    assert goal_at((2, 0, 1.5), is_ready=False) == (2, 0, 1.5)
    wait_for(lambda: goal_at((2, 0, 1.5)) == (2, 2, 1.5))
    wait_for(lambda: goal_at((2, 2, 1.5)) == (0, 2, 1.5))
    wait_for(lambda: goal_at((0, 2, 1.5)) == (0, 0, 1.5))
    assert goal_at((0, 0, 1.5)) == (0, 0, 1.5)
    sent = {(setpoint.header.frame_id, xyzw(setpoint.pose.orientation)) for setpoint in setpoints}
    assert sent == {("uav1/mission", (0, 0, 0, 1))}

    count.publish(UInt32(data=2))
    assert example.popen.wait(PATIENCE) == 1
    assert "The mission frame has changed" in example.output()
