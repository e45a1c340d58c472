import itertools
import json
import math
import time

import numpy as np
from geometry_msgs.msg import PoseArray, PoseStamped
from numpy.testing import assert_allclose

from support import DATA, needs_data
from support.live import look_up, stamp_of, wait_for, xyz, xyzw

POSE, POSES = "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseArray"
TF = "tf2_msgs/msg/TFMessage"


def vr_pose(x):
    message = PoseStamped()
    p, q = message.pose.position, message.pose.orientation
    p.x, p.y, p.z, q.y, q.w = float(x), 2.0, 3.0, math.sqrt(0.5), math.sqrt(0.5)
    return message


def test_poses_from_topics_and_recentring(ros):
    tf, status = ros.tf(), ros.statuses()
    heads, bodies = ros.record("/pico/head", POSE), ros.record("/pico/body", POSES)
    head, body = ros.publisher("/vr/head", POSE), ros.publisher("/vr/body", POSES)
    launch = ros.launch("pico.launch.py")
    sending = True

    def send():
        while sending and launch.popen.poll() is None:
            head.publish(vr_pose(1))
            body.publish(PoseArray(poses=[vr_pose(n).pose for n in range(24)]))
            time.sleep(0.02)

    ros.in_background(send)
    wait_for(lambda: heads and bodies)
    expected = (-3, -1, 2, 0, 0, math.sqrt(0.5), math.sqrt(0.5))
    assert_allclose(
        xyz(heads[0].pose.position) + xyzw(heads[0].pose.orientation), expected, atol=1e-12
    )
    p, R = look_up(tf, "pico_origin", "pico_head")
    assert_allclose([*p, *R.as_quat()], expected, atol=1e-12)
    assert_allclose(look_up(tf, "pico_origin", "pico_body_right_hand")[0], (-3, -23, 2))
    assert abs(stamp_of(heads[-1]) - time.time_ns()) < 5e9
    wait_for(lambda: ros.call("/pico/recentre").success)
    wait_for(lambda: np.allclose(xyz(heads[-1].pose.position), 0))
    sending = False
    wait_for(lambda: "head is lost: the link has stalled" in status("/pico_node"))
    assert launch.stop() == 0


@needs_data
def test_the_headsets_log_stands_in_for_a_headset(ros):
    trackers, tf = ros.record("/pico/trackers", POSES), ros.tf()
    ros.launch("pico.launch.py", log=DATA / "pico/headset_log_still.txt")
    assert len(wait_for(lambda: trackers)[0].poses) == 4
    assert_allclose(look_up(tf, "pico_origin", "pico_head")[0], (-0.155, 0.015, -0.045), atol=0.01)


def test_a_burst_of_devices_loses_no_transform(ros):
    names, tf = ("head", "left_controller", "right_controller"), ros.record("/tf", TF)
    publishers = [ros.publisher(f"/vr/{name}", POSE) for name in names]
    ros.launch("pico.launch.py")
    stamps = itertools.count(1)

    def heard(second):
        return [
            (link.child_frame_id, link.transform.translation.y)
            for message in tf
            for link in message.transforms
            if link.header.stamp.sec == second
        ]

    def burst():
        second = next(stamps)
        for x, publisher in enumerate(publishers, 1):
            message = vr_pose(x)
            message.header.stamp.sec = second
            publisher.publish(message)
        return second

    wait_for(lambda: len(heard(burst() - 5)) == 3)
    for second in [burst() for _ in range(4)]:
        wait_for(lambda: len(heard(second)) >= 3)
        assert sorted(heard(second)) == [(f"pico_{n}", -x) for x, n in enumerate(names, 1)]


def test_a_log_is_played_without_a_headset(ros, tmp_path):
    packets = [
        {"timeStampNs": 10**18 + n * 10**7, "Head": {"pose": f"{1 + n / 1e5},2,3,0,0,0,1"}}
        for n in range(200)
    ]
    (tmp_path / "log.txt").write_text("\n".join(map(json.dumps, packets)))
    tf = ros.tf()
    ros.launch("pico.launch.py", log=tmp_path / "log.txt")
    assert_allclose(look_up(tf, "pico_origin", "pico_head")[0], (-3, -1, 2), atol=0.01)
