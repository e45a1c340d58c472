"""`mission/cloud` from the launch, on real ROS 2."""

import time

import numpy as np
import psutil
from geometry_msgs.msg import TransformStamped
from sensor_msgs_py import point_cloud2
from std_msgs.msg import Header
from tf2_ros import StaticTransformBroadcaster

from support.live import Sensors, wait_for
from support.scene import Scene

CLOUD = "sensor_msgs/msg/PointCloud2"
PARAMS = """
vins: {topic: odometry, pose_of: camera}
mount: {rpy_deg: [0, 90, 0], xyz: [0.2, 0, 0]}
guard.max_age: 1
cloud.topic: points
"""


def test_a_depth_cameras_cloud_comes_out_in_the_mission_frame_from_another_process(ros, tmp_path):
    (tmp_path / "params.yaml").write_text(PARAMS)
    launch = ros.launch("mission.launch.py", params=tmp_path / "params.yaml")
    clouds, sensor = ros.record("/mission/cloud", CLOUD), ros.publisher("/points", CLOUD, 2)
    link = TransformStamped(header=Header(frame_id="camera_link"), child_frame_id="depth")
    link.transform.translation.y = 0.5
    StaticTransformBroadcaster(ros.node).sendTransform(link)
    scene = Scene(mount_rpy=(0, 90, 0), sensors=("odometry", "attitude", "flight"), duration=40)
    Sensors(ros, data := scene.streams()).play(data)
    # Far more than fits one packet. The camera looks down, at a floor 2 m away.
    floor = np.tile(np.float32([2, 0, 0]), (100_000, 1))
    message = point_cloud2.create_cloud_xyz32(Header(frame_id="depth"), floor)

    def publish():
        message.header.stamp = ros.node.get_clock().now().to_msg()
        sensor.publish(message)
        time.sleep(0.1)
        return len(clouds) >= 3

    wait_for(publish)
    assert clouds[-1].header.frame_id == "mission"
    points = point_cloud2.read_points_numpy(clouds[-1])
    assert points.shape == floor.shape
    assert np.abs(points - (0.2, 0.5, -2)).max() < 0.01
    assert [s.node_name for s in ros.node.get_subscriptions_info_by_topic("/points")] == [
        "cloud_node"
    ]
    assert launch.child("cloud_node").nice() > psutil.Process().nice()
    assert launch.stop() == 0
