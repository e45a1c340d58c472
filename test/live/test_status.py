"""`vins-mission-tf status`, against the real nodes and a stand-in for MAVROS."""

import subprocess

import pytest
from rcl_interfaces.msg import ParameterType, ParameterValue
from rcl_interfaces.srv import GetParameters

from support.autopilot import RIGHT
from support.live import PATIENCE, Sensors, executable, wait_for
from support.scene import Scene

RIG = """/**:
  ros__parameters:
    vins: {topic: odometry, pose_of: camera}
    mount: {rpy_deg: [0.0, 0.0, 0.0]}
    flight_imu: {topic: ""}
    camera_imu: {topic: ""}
    attitude: {topic: mavros/imu/data}
    autopilot: {feed: mavros}
"""


def start(ros, tmp_path):
    (tmp_path / "rig.yaml").write_text(RIG)
    nodes = ros.launch("mission.launch.py", params=tmp_path / "rig.yaml", namespace="uav1")
    Sensors(ros, data := Scene(duration=40).streams(), "/uav1").play(data)
    return nodes


def status(ros, *arguments):
    command = [executable("vins-mission-tf"), "status", *arguments]
    return subprocess.run(
        command, env=ros.environment, capture_output=True, text=True, timeout=PATIENCE, check=False
    )


def test_a_wrong_parameter_fails_by_name_until_it_is_mended(ros, tmp_path):
    parameters = RIGHT["PX4"] | {"EKF2_HGT_REF": 1}

    def answer(request, response):
        integer = ParameterType.PARAMETER_INTEGER
        response.values = [
            ParameterValue(type=integer * (name in parameters), integer_value=int(value))
            for name in request.names
            for value in [parameters.get(name, 0)]
        ]
        return response

    ros.node.create_service(GetParameters, "/uav1/mavros/param/get_parameters", answer)
    watch = ros.start(executable("vins-mission-tf"), "status", "--watch", "--namespace", "uav1")
    nodes = start(ros, tmp_path)
    wait_for(lambda: "NOT READY: autopilot parameters" in watch.output())
    result = status(ros, "--namespace", "/uav1")
    assert (result.returncode, "EKF2_HGT_REF is 1; set it to 3" in result.stdout) == (1, True)

    parameters["EKF2_HGT_REF"] = 3
    wait_for(lambda: "PX4's fit the feed" in watch.output())
    result = status(ros, "--namespace", "uav1")
    assert (result.returncode, result.stdout.splitlines()[0]) == (0, "READY TO FLY")

    nodes.stop()
    wait_for(lambda: watch.output().rstrip().endswith("ROS_DOMAIN_ID"))
    assert status(ros, "--namespace", "a b").returncode == 2


def test_mavros_is_asked_for_its_messages_and_the_pilot_is_told(ros, tmp_path):
    services, asked = pytest.importorskip("mavros_msgs.srv"), []
    ros.node.create_service(
        services.MessageInterval,
        "/uav1/mavros/set_message_interval",
        lambda request, reply: asked.append((request.message_id, request.message_rate)) or reply,
    )
    texts = ros.record("/uav1/mavros/statustext/send", "mavros_msgs/msg/StatusText")
    start(ros, tmp_path)
    wait_for(lambda: texts and (32, 30.0) in asked)
    assert texts[0].text == "Pose is ready"
