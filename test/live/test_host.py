"""The process that holds the aircraft's nodes, on real ROS 2."""

import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import psutil
import pytest
from ament_index_python.packages import get_packages_with_prefixes
from rcl_interfaces.msg import ParameterValue
from rcl_interfaces.srv import GetParameters
from rclpy.utilities import get_rmw_implementation_identifier
from rosgraph_msgs.msg import Clock

from support import ROOT
from support.live import LATCHED, Sensors, stamp_of, wait_for
from support.scene import Scene
from vins_mission_tf.offline.simulation import Flight, streams
from vins_mission_tf.offline.simulation.write import write_settings
from vins_mission_tf.settings import load_settings

ODOMETRY, ACCEL = "nav_msgs/msg/Odometry", "geometry_msgs/msg/AccelStamped"
ALIGNMENT = "/alignment_node"
# A test machine under load may pause the publishers for longer than an aircraft would allow.
PARAMS = "vins: {topic: odometry, pose_of: camera}\nmount.rpy_deg: [0, 20, 0]\nguard.max_age: 1\n"


@pytest.fixture
def params(tmp_path):
    (tmp_path / "params.yaml").write_text(PARAMS)
    return tmp_path / "params.yaml"


def altered(ros, what, params, *more):
    script = ROOT / "test/support/altered_nodes.py"
    return ros.start(
        sys.executable, script, what, "--ros-args", "-p", f"params_file:={params}", *more
    )


def rest_on_the_ground(ros):
    """Returns the poses and the accelerations, once both have begun."""
    poses = ros.record("/mission/odometry", ODOMETRY)
    accelerations = ros.record("/mission/flight_imu/acceleration", ACCEL)
    scene = Scene(mount_rpy=(0, 20, 0), sensors=("odometry", "attitude", "flight"), duration=60)
    Sensors(ros, data := scene.streams()).play(data)
    wait_for(lambda: poses and accelerations)
    return poses, accelerations


def wait_for_more(messages, count=5):
    enough = len(messages) + count
    wait_for(lambda: len(messages) >= enough)


def test_the_launch_is_one_process_and_a_second_launch_stays_silent(ros, params):
    statuses = ros.all_statuses()
    first = ros.launch("mission.launch.py", params=params)
    poses, _ = rest_on_the_ground(ros)
    (process,) = psutil.Process(first.popen.pid).children()
    for name in ("alignment_node", "imu_node", "static_tf_node"):
        (value,) = ros.call(f"/{name}/get_parameters", GetParameters, names=["vins.pose_of"]).values
        assert value.string_value == "camera"
    wait_for(lambda: "ready" in statuses("/imu_node"))

    second = ros.launch("mission.launch.py", params=params)
    intruder = second.child("mission_nodes").pid
    wait_for(lambda: f"(pid {intruder} on" in statuses(ALIGNMENT))
    wait_for(lambda: f"(pid {process.pid} on" in statuses(ALIGNMENT))
    assert f"(pid {intruder} on" in first.output()
    assert f"(pid {process.pid} on" in second.output()
    wait_for_more(poses)
    assert min(np.diff([stamp_of(pose) for pose in poses])) > 0
    for topic in ("/odometry", "/mavros/imu/data", "/mavros/imu/data_raw"):
        assert ros.node.count_subscribers(topic) == 1
    for topic in ("/mission/odometry", "/mission/ready", "/mission/flight_imu/acceleration"):
        assert ros.node.count_publishers(topic) == 1

    # Neither the waiting node nor the dead one's ghost in the graph takes the respawn's place.
    process.kill()
    wait_for(lambda: first.output().count(f"(pid {intruder} on") == 2)
    assert "another alignment node publishes" not in first.output()
    assert "latch" not in second.output()
    assert "stock executor" not in first.output()


def test_an_exception_is_reported_and_only_one_that_stops_the_pose_ends_the_process(ros, params):
    status = ros.statuses()
    nodes = altered(ros, "bugs", params)
    poses, _ = rest_on_the_ground(ros)
    fast = ros.record("/mission/fast_odometry", ODOMETRY)
    nodes.popen.send_signal(signal.SIGUSR1)
    wait_for(lambda: "internal error: ZeroDivisionError at altered_nodes" in status("/imu_node"))
    wait_for_more(poses, 30)
    wait_for_more(fast)
    assert "internal error" not in status(ALIGNMENT)
    assert nodes.output().count("Traceback") == 1

    nodes.popen.send_signal(signal.SIGUSR2)
    assert nodes.popen.wait(30) == 1


def test_the_fallback_executor_keeps_the_pose_at_the_benchmarks_rates(ros, tmp_path):
    flight = Flight(seed=11, rest=2, duration=60, imu_rate=200, attitude_rate=100, odometry_rate=30)
    data = streams(flight) | streams(replace(flight, imu_rate=400), ["/camera/camera/imu"])
    write_settings(flight, tmp_path)
    nodes = altered(ros, "no_handles", tmp_path / "params.yaml", "-p", "guard.max_age:=0.5")
    poses = ros.record("/mission/odometry", ODOMETRY)
    Sensors(ros, data).play(data)
    # Two seconds of flight without a pose missing.
    wait_for(lambda: len(poses) > 90 and stamp_of(poses[-1]) - stamp_of(poses[-67]) < 2e9)
    assert "lost" not in nodes.output()
    assert ros.call("/mission/relatch").message
    assert nodes.stop() == 0
    assert nodes.output().count("stock executor") == 1


def test_a_dump_of_the_parameters_gives_the_same_settings(ros):
    pytest.importorskip("ros2param.verb.dump")
    file = ROOT / "config/vins_fusion_d435i_mavros.yaml"
    ros.launch("mission.launch.py", params=file, namespace="uav1", record="false")
    wait_for(lambda: ros.node.count_publishers("/uav1/mission/odometry"))
    ros2 = "import sys, ros2cli.cli; sys.exit(ros2cli.cli.main())"
    arguments = "param", "dump", "--no-daemon", "--spin-time", "1", "/uav1/alignment_node"

    def dump():
        process = ros.start(sys.executable, "-W", "ignore", "-c", ros2, *arguments)
        return process.popen.wait(30) == 0 and process.log

    dumped = load_settings(wait_for(dump), namespace="uav1")
    given = load_settings(file, {"record.folder": ""}, "uav1")
    assert list(dumped.parameters()) == list(given.parameters())


def test_a_chain_gets_a_reply_or_a_timeout_and_the_pose_waits_for_neither(ros, params):
    asked, poses_meanwhile = [], []

    def answer(request, response):
        asked.append(request.names)
        if len(asked) == 2:
            before = len(poses)
            time.sleep(1.2)
            ros.in_background(lambda: (time.sleep(0.3), poses_meanwhile.extend(poses[before:])))
        response.values = [ParameterValue(integer_value=len(asked))]
        return response

    nodes = altered(ros, "clients", params)
    poses, _ = rest_on_the_ground(ros)
    ros.node.create_service(GetParameters, "/other/get_parameters", answer)
    wait_for(lambda: "reply: 3" in nodes.output() and poses_meanwhile)
    assert asked[0] == ["answer"]
    assert "reply: None no_such_msgs/srv/Thing needs the package no_such_msgs" in nodes.output()
    assert "reply: 2" not in nodes.output()
    sent = [stamp_of(pose) for pose in poses_meanwhile]
    assert sent[-1] - sent[0] > 1e9
    assert "stock executor" not in nodes.output()


def test_a_listener_with_the_wrong_qos_is_logged_and_publishers_are_counted(ros, params):
    nodes = altered(ros, "print_publishers", params)
    ros.record("/mission/pose", "geometry_msgs/msg/PoseStamped", LATCHED)
    for _ in range(2):
        ros.publisher("/odometry", ODOMETRY)
    wait_for(lambda: "incompatible QoS" in nodes.output())
    wait_for(lambda: "/odometry has 2" in nodes.output())


def test_state_outlives_a_kill_but_not_the_simulation(ros, params, tmp_path):
    def simulate():
        clock = ros.publisher("/clock", "rosgraph_msgs/msg/Clock")

        def run():
            message = Clock()
            message.clock.sec, message.clock.nanosec = divmod(time.monotonic_ns(), 10**9)
            clock.publish(message)

        return clock, ros.node.create_timer(0.02, run)

    def live_until_saved(*arguments):
        nodes = altered(ros, "pid_as_state", params, *arguments)
        saved = f'"pid": {nodes.popen.pid}}}'
        wait_for(lambda: any(saved in text for text in saved_files()))
        nodes.popen.kill()
        nodes.popen.wait()
        return nodes

    def saved_files():
        return [file.read_text() for file in tmp_path.glob("*/alignment_node-" + "?" * 16)]

    sim_time = ("-p", "use_sim_time:=true")
    real = live_until_saved()
    clock, timer = simulate()
    first = live_until_saved(*sim_time)
    assert "restored" not in first.output()
    assert f"restored from {first.popen.pid}" in live_until_saved(*sim_time).output()
    timer.cancel()
    time.sleep(0.1)
    ros.node.destroy_publisher(clock)
    simulate()
    assert "restored" not in live_until_saved(*sim_time).output()
    assert f"restored from {real.popen.pid}" in live_until_saved().output()


def left_behind(launch):
    assert launch.popen.wait(40) == 1
    group = []
    for process in psutil.process_iter():
        with suppress(OSError):
            group += [process] if os.getpgid(process.pid) == launch.popen.pid else []
    for process in group:
        process.kill()
    return group


@pytest.mark.skipif("rviz2" in get_packages_with_prefixes(), reason="rviz2 is installed")
def test_a_launch_without_rviz2_starts_nothing(ros, params):
    launch = ros.launch("mission.launch.py", params=params, rviz="true")
    assert not left_behind(launch)
    assert "rviz:=true needs the package rviz2" in launch.output()


def test_a_bag_that_cannot_be_played_ends_the_launch(ros, params):
    launch = ros.launch("mission.launch.py", params=params, bag=params)
    assert not left_behind(launch)
    assert "bag:= cannot be played" in launch.output()


def test_a_file_that_includes_ours_and_then_fails_leaves_no_node(ros, params, tmp_path):
    (tmp_path / "own.launch.xml").write_text(
        f"""<launch>
        <include file="{ROOT}/launch/mission.launch.py">
            <arg name="params" value="{params}"/>
        </include>
        <node pkg="no_such_package" exec="node"/>
        </launch>"""
    )
    launch = ros.launch(tmp_path / "own.launch.xml")
    assert not left_behind(launch)
    assert "process started" in launch.output()


def test_a_process_that_keeps_failing_is_restarted_ever_more_slowly(ros, params):
    launch = ros.launch("mission.launch.py", params=params)
    process = launch.child("mission_nodes")
    params.write_text("latch.windw: 1")
    process.kill()
    wait_for(lambda: "the next try is in 1 s" in launch.output())
    params.write_text(PARAMS)
    assert launch.output().count("unknown parameter") == 3
    status = ros.statuses()
    wait_for(lambda: "no message on" in status(ALIGNMENT))
    assert launch.stop() == 0


@pytest.mark.skipif("fastrtps" not in get_rmw_implementation_identifier(), reason="not Fast DDS")
def test_a_restarted_node_keeps_off_the_ports_that_its_peers_still_write_to(ros, params):
    ports = []
    ros.publisher("/odometry", ODOMETRY)
    for _ in range(2):
        node = altered(ros, "print_publishers", params)
        wait_for(lambda node=node: "/odometry has 1" in node.output())
        sockets = psutil.Process(node.popen.pid).net_connections("udp")
        ports.append({each.laddr.port for each in sockets})
        node.popen.kill()
        node.popen.wait()
    # By the RTPS standard, these are the ports of a domain's single participants.
    first = 7410 + 250 * int(ros.environment["ROS_DOMAIN_ID"])
    assert not ports[0] & ports[1] & set(range(first, first + 240))
