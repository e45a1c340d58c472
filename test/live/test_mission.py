"""`mission.launch.py`, on real ROS 2."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, TransformStamped
from numpy.testing import assert_allclose
from rcl_interfaces.msg import Parameter, ParameterValue
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from support import ROOT, needs_data, real
from support.cli import replay
from support.live import LATCHED, Sensors, look_up, stamp_of, wait_for, xyz, xyzw
from support.scene import OPTICAL, Scene, ease, held, move, rpy
from vins_mission_tf.offline.simulation import Flight

ODOMETRY, ACCEL = "nav_msgs/msg/Odometry", "geometry_msgs/msg/AccelStamped"
POSE = "geometry_msgs/msg/PoseStamped"
SENSORS = ("odometry", "attitude", "flight")
# A test machine under load may pause the publishers for longer than an aircraft would allow.
PARAMS = """
vins: {topic: odometry, pose_of: camera}
mount: {xyz: [0.1, 0, 0], rpy_deg: [0, 20, 0]}
guard.max_age: 1
autopilot.max_age: 1
"""


def scene_with(**options):
    return Scene(mount_xyz=(0.1, 0, 0), mount_rpy=(0, 20, 0), sensors=SENSORS, **options)


def params(folder, more=""):
    (folder / "params.yaml").write_text(PARAMS + more)
    return folder / "params.yaml"


@pytest.mark.parametrize("name", ["simulated", pytest.param("vins_imu_fast", marks=needs_data)])
def test_a_played_bag_gives_the_replays_poses_and_tf_agrees(ros, tmp_path, simulated, name):
    folder = simulated if name == "simulated" else real.folder(name)
    replay(folder, tmp_path / "out")
    expected = real.table(tmp_path / "out/odometry.csv")
    poses, tf = ros.record("/mission/odometry", ODOMETRY), ros.tf(200)
    cameras = ros.record("/mission/camera_pose", "geometry_msgs/msg/PoseStamped")
    ros.launch("mission.launch.py", params=folder / "params.yaml", bag=folder / "bag")
    wait_for(lambda: poses and stamp_of(poses[-1]) / 1e9 > expected[-3, 0], 150)

    times = np.array([stamp_of(pose) / 1e9 for pose in poses])
    found = np.array([xyz(p.pose.pose.position) + xyzw(p.pose.pose.orientation) for p in poses])
    difference = np.abs(found - real.interpolate(times, expected[:, 0], expected[:, 1:8])).max()
    print(f"{len(poses)} of {len(expected)} poses, at most {difference:.6f} apart")
    assert len(poses) > 0.97 * len(expected)
    # A message lost at start-up moves the rest window, and so the frame, very slightly.
    assert difference < 0.01
    for pose, row in list(zip(poses, found, strict=True))[5::40]:
        p, R = look_up(tf, "mission", "base_link", stamp_of(pose))
        assert_allclose([*p, abs(R.as_quat() @ row[3:])], [*row[:3], 1], atol=1e-9)
    p, R = look_up(tf, "mission", "vins_camera_optical", stamp_of(cameras[50]))
    assert_allclose(p, xyz(cameras[50].pose.position), atol=1e-9)
    assert_allclose(
        look_up(tf, "base_link", "vins_camera_optical")[1].as_matrix(),
        (rpy(0, 20, 0) * OPTICAL).as_matrix(),
        atol=1e-9,
    )
    yaw = look_up(tf, "enu", "mission")[1].as_euler("xyz", degrees=True)[2]
    start_yaw = math.degrees(Flight(seed=2).start_yaw) if name == "simulated" else 60
    assert yaw == pytest.approx(start_yaw, abs=0.2)


def test_each_node_runs_alone_and_a_relatch_reaches_every_listener(ros, tmp_path):
    scene = scene_with(
        position=lambda t: (
            move((1, 0, 0), 3, 5)(t) + np.outer(ease(t, 16, 17) * np.sin(2 * t), (0, 0.2, 0))
        ),
        attitude=lambda t: rpy(0, 0, 90 * ease(t, 3, 5)),
        duration=40,
    )
    early, status = ros.tf(), ros.statuses()
    accelerations = ros.record("/mission/flight_imu/acceleration", ACCEL)
    file = ("-p", f"params_file:={params(tmp_path)}")
    imu_node, *_ = [
        ros.run(name, *file) for name in ("imu_node", "alignment_node", "static_tf_node")
    ]
    wait_for(lambda: "no message on /odometry" in status("/alignment_node"))
    sensors = Sensors(ros, data := scene.streams())
    sensors.play(data)

    def enu_yaw(buffer):
        return round(look_up(buffer, "enu", "mission")[1].as_euler("xyz", degrees=True)[2])

    assert enu_yaw(early) == 0
    wait_for(lambda: "away from the origin" in status("/alignment_node"))
    assert ros.call("/mission/relatch").success
    wait_for(lambda: enu_yaw(early) == 90)
    late = ros.tf()
    assert enu_yaw(late) == 90
    assert_allclose(look_up(late, "mission", "world")[0], (0, 0.9, 0), atol=1e-6)
    assert_allclose(look_up(late, "mission", "camera_link")[0], (0.1, 0, 0), atol=1e-6)

    # The aircraft now weaves north, along the new x, and the restarted node must know it.
    wait_for(lambda: sensors.seconds() > 17)
    imu_node.popen.kill()
    ros.run("imu_node", *file)
    killed = sensors.seconds() + 0.5
    after = wait_for(
        lambda: (
            (a := [m for m in accelerations if sensors.seconds(stamp_of(m)) > killed])[200:] and a
        )
    )
    expected = [(-0.8 * math.sin(2 * sensors.seconds(stamp_of(m))), 0, 0) for m in after]
    assert_allclose([xyz(m.accel.linear) for m in after], expected, atol=0.02)


def test_publishers_die_and_return_and_a_respawned_node_carries_on_in_flight(ros, tmp_path):
    scene = scene_with(
        position=lambda t: np.outer(ease(t, 3, 5) * (3 + np.sin(t)), (1, 0, 0.5)), duration=40
    )
    poses, status = ros.record("/mission/odometry", ODOMETRY), ros.statuses()
    ready, fed = (
        ros.record("/mission/ready", "std_msgs/msg/Bool"),
        ros.record("/mavros/odometry/out", ODOMETRY),
    )
    counts = ros.record("/mission/frame_count", "std_msgs/msg/UInt32", LATCHED)
    armed = ros.publisher("/mavros/state", "std_msgs/msg/Bool", LATCHED)
    armed.publish(Bool(data=False))
    launch = ros.launch("mission.launch.py", params=params(tmp_path, "autopilot.feed: mavros"))
    sensors = Sensors(ros, data := scene.streams())
    sensors.play(data)
    wait_for(lambda: fed and ready and ready[-1].data)
    armed.publish(Bool(data=True))
    wait_for(lambda: sensors.seconds() > 5)
    assert not ros.call("/mission/relatch").success

    for topic in ("/mavros/imu/data", "/odometry"):
        sensors.kill(topic)
    wait_for(
        lambda: not ready[-1].data and "/odometry has been silent" in status("/alignment_node")
    )
    count = len(poses)
    for topic in ("/mavros/imu/data", "/odometry"):
        sensors.revive(topic)
    wait_for(lambda: len(poses) > count + 10 and ready[-1].data)

    launch.child("mission_nodes").kill()
    killed = sensors.seconds()
    wait_for(lambda: sensors.seconds(stamp_of(fed[-1])) > killed + 4 and ready[-1].data)
    assert {count.data for count in counts} == {1}
    for messages in (poses, fed):
        times = np.array([sensors.seconds(stamp_of(pose)) for pose in messages])
        assert_allclose(
            [xyz(p.pose.pose.position) for p in messages], scene.position(times), atol=0.02
        )

    assert launch.stop() == 0
    assert launch.output().count("process has finished cleanly") == 1
    assert "Traceback" not in launch.output()


def test_arming_is_heard_from_a_later_publisher_that_does_not_latch(ros, tmp_path):
    first = ros.publisher("/armed", "std_msgs/msg/Bool", LATCHED)
    first.publish(Bool(data=False))
    ros.run(
        "alignment_node", "-p", f"params_file:={params(tmp_path, 'autopilot.armed_topic: armed')}"
    )
    wait_for(first.get_subscription_count)
    second = ros.publisher("/armed", "std_msgs/msg/Bool")

    def heard():
        second.publish(Bool(data=True))
        return ros.call("/mission/relatch").message.startswith("will latch as soon as")

    assert wait_for(heard)


def test_two_aircraft_side_by_side(ros, tmp_path):
    tf, flights = ros.tf(), []
    for name, goal in (("uav1", (1, 0, 0)), ("uav2", (0, 2, 0))):
        ros.launch("mission.launch.py", params=params(tmp_path), namespace=name)
        data = Scene(
            position=move(goal, 5, 7), mount_xyz=(0.1, 0, 0), mount_rpy=(0, 20, 0), duration=20
        ).streams()
        flights.append(
            (
                name,
                goal,
                Sensors(ros, data, f"/{name}"),
                data,
                ros.record(f"/{name}/mission/odometry", ODOMETRY),
            )
        )
    for _, _, sensors, data, _ in flights:
        sensors.play(data)
    for name, goal, sensors, _, poses in flights:
        wait_for(lambda: poses and sensors.seconds(stamp_of(poses[-1])) > 7.5)
        assert (poses[-1].header.frame_id, poses[-1].child_frame_id) == (
            f"{name}/mission",
            f"{name}/base_link",
        )
        assert_allclose(
            look_up(tf, f"{name}/mission", f"{name}/camera_link")[0],
            np.add(goal, (0.1, 0, 0)),
            atol=1e-6,
        )
    assert all(line.startswith("Frame uav") for line in tf.all_frames_as_string().splitlines())
    topics = {
        name for name, _ in ros.node.get_topic_names_and_types() if not name.startswith("/uav")
    }
    assert topics == {"/tf", "/tf_static", "/diagnostics", "/rosout", "/parameter_events"}


def test_two_aircraft_on_surveyed_pads_find_each_other(ros, tmp_path):
    tf, flights = ros.tf(), []
    pads = {"uav1": ((0, 0, 0), 20, (1, 0, 1)), "uav2": ((5, -3, 0.5), -110, (0, 2, 2))}
    for name, (pad, yaw, climb) in pads.items():
        (tmp_path / name).mkdir()
        file = params(tmp_path / name, f"origin: {{xyz: {list(pad)}, axes: enu}}")
        ros.launch("mission.launch.py", params=file, namespace=name)
        scene = Scene(
            position=move(climb, 4, 6),
            attitude=held(yaw=yaw),
            mount_xyz=(0.1, 0, 0),
            mount_rpy=(0, 20, 0),
            duration=15,
        )
        poses = ros.record(f"/{name}/mission/odometry", ODOMETRY)
        flights.append((Sensors(ros, data := scene.streams(), f"/{name}"), data, poses))
    for sensors, data, _ in flights:
        sensors.play(data)
    for sensors, _, poses in flights:
        wait_for(lambda: poses and sensors.seconds(stamp_of(poses[-1])) > 6.5)
        assert poses[-1].header.frame_id == "mission"
    p, R = look_up(tf, "uav1/base_link", "uav2/base_link")
    assert_allclose(p, rpy(0, 0, 20).inv().apply((4, -1, 1.5)), atol=0.01)
    assert R.as_euler("xyz", degrees=True)[2] == pytest.approx(-130, abs=0.1)


def test_each_setpoint_is_passed_on_where_tf_puts_it(ros, tmp_path):
    tf, data = ros.tf(), scene_with(attitude=held(yaw=150), duration=15).streams()
    passed = ros.record("/mavros/setpoint_position/local", POSE, qos_profile_sensor_data)
    script = ros.publisher("/mission/setpoint", POSE, 10)
    launch = ros.launch("mission.launch.py", params=params(tmp_path, "autopilot.feed: mavros"))
    Sensors(ros, data).play(data)
    p_LM, R_LM = look_up(tf, "autopilot", "mission")
    assert R_LM.as_euler("xyz", degrees=True)[2] == pytest.approx(150)
    wait_for(script.get_subscription_count)
    for metres in range(3):
        goal = PoseStamped()
        goal.pose.position.x = float(metres)
        script.publish(goal)
        wait_for(lambda: len(passed) == metres + 1)
    expected = p_LM + R_LM.apply([(metres, 0, 0) for metres in range(3)])
    assert_allclose([xyz(goal.pose.position) for goal in passed], expected, atol=1e-9)
    assert "publish those on mission/setpoint" in launch.output()

    # A frame that only another node's moving TF knows.
    link = TransformStamped(child_frame_id="tag")
    link.header.frame_id, link.transform.translation.y = "mission", 5.0
    tags, goal.header.frame_id = ros.publisher("/tf", "tf2_msgs/msg/TFMessage", 10), "tag"

    def follow_the_tag():
        link.header.stamp = ros.node.get_clock().now().to_msg()
        tags.publish(TFMessage(transforms=[link]))
        script.publish(goal)
        return len(passed) > 3

    wait_for(follow_the_tag)
    assert_allclose(xyz(passed[-1].pose.position), p_LM + R_LM.apply((2, 5, 0)), atol=1e-9)


def test_parameters_are_shown_and_overridden_but_not_changed(ros, tmp_path):
    ros.run("alignment_node", "-p", f"params_file:={params(tmp_path)}", "-p", "latch.window:=2")
    names = ["latch.window", "mount.xyz", "vins.pose_of"]
    window, place, pose_of = ros.call(
        "/alignment_node/get_parameters", GetParameters, names=names
    ).values
    assert (window.integer_value, list(place.double_array_value), pose_of.string_value) == (
        2,
        [0.1, 0, 0],
        "camera",
    )
    change = Parameter(name="vins.pose_of", value=ParameterValue(type=4, string_value="body"))
    assert (
        not ros.call("/alignment_node/set_parameters", SetParameters, parameters=[change])
        .results[0]
        .successful
    )


@pytest.mark.parametrize("file", sorted((ROOT / "config").glob("*.yaml")), ids=lambda f: f.name)
def test_the_shipped_files_work_with_ross_own_reader(ros, file):
    status = ros.statuses()
    node = ros.run("alignment_node", "--params-file", file)
    wait_for(lambda: "no message on" in status("/alignment_node") or node.popen.poll())
    assert node.stop() == 0


def test_a_topic_of_the_wrong_type_and_a_missing_clock_are_named(ros, tmp_path):
    status = ros.statuses()
    ros.publisher("/odometry", "std_msgs/msg/String")
    ros.run("alignment_node", "-p", f"params_file:={params(tmp_path)}")
    ros.run("imu_node", "-p", f"params_file:={params(tmp_path)}", "-p", "use_sim_time:=true")
    assert wait_for(lambda: "its type is std_msgs/msg/String" in status("/alignment_node"))
    assert wait_for(lambda: "/clock has not started" in status("/imu_node"))


@pytest.mark.parametrize(
    ("more", "words"), [("latch.windw: 1", "latch.windw"), (None, "No such file")]
)
def test_a_bad_file_stops_launch_and_node_alike(ros, tmp_path, more, words):
    file = params(tmp_path, more) if more else tmp_path / "missing.yaml"
    launch, node = (
        ros.launch("mission.launch.py", params=file),
        ros.run("imu_node", "-p", f"params_file:={file}"),
    )
    assert (launch.popen.wait(40), node.popen.wait(40)) == (1, 2)
    assert f"{file}: {words}" in launch.output()
    assert "process started" not in launch.output()
    assert node.output().startswith(f"imu_node: {file}: {words}")
    assert node.output().count("\n") == 1
