import contextlib
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from support.rosbags_messages import RosbagsMessages
from support.wire_laws import WireLaws, xyz
from vins_mission_tf import samples as s
from vins_mission_tf import wire
from vins_mission_tf.errors import InputError, MessageError
from vins_mission_tf.events import Event, Level
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.bags.messages import UNKNOWN_TO_ROSBAGS
from vins_mission_tf.offline.simulation.write import imu_encoder
from vins_mission_tf.ports import Input
from vins_mission_tf.vr_samples import VrPacket
from vins_mission_tf.wire import decode, encode, mavros, pico, pico_log, px4

# Packages that no ROS distribution carries, from their published field lists.
DEFINITIONS = {
    **UNKNOWN_TO_ROSBAGS,
    "ardupilot_msgs/msg/Status": "std_msgs/Header header;uint8 vehicle_type;bool armed;uint8 mode;"
    "bool flying",
    "px4_msgs/msg/VehicleAttitude": "uint64 timestamp;uint64 timestamp_sample;float32[4] q;"
    "float32[4] delta_q_reset;uint8 quat_reset_counter",
    "px4_msgs/msg/SensorCombined": "uint64 timestamp;float32[3] gyro_rad;uint32 gyro_integral_dt;"
    "int32 accelerometer_timestamp_relative;float32[3] accelerometer_m_s2;"
    "uint32 accelerometer_integral_dt;uint8[4] counts",
    "px4_msgs/msg/VehicleControlMode": "uint64 timestamp;bool flag_armed;bool[3] others;"
    "bool flag_control_offboard_enabled",
    "mavros_msgs/msg/State": "std_msgs/Header header;bool connected;bool armed;string mode",
    "quadrotor_msgs/msg/PositionCommand": "std_msgs/Header header;float64[9] motion;float64 yaw;"
    "float64 yaw_dot;float64[6] gains;uint32 trajectory_id;uint8 trajectory_flag",
    "xr_msgs/msg/Head": "float32[7] pose;int32 status",
    "xr_msgs/msg/Controller": "float32 axis_x;float32 axis_y;bool axis_click;float32 gripper;"
    "float32 trigger;bool primary_button;bool secondary_button;bool menu_button;"
    "float32[7] pose;int32 status",
    "xr_msgs/msg/Custom": "int64 timestamp_ns;int32 input;Head head;"
    "Controller left_controller;Controller right_controller",
}
STORE = get_typestore(Stores.ROS2_JAZZY)
for name, fields in DEFINITIONS.items():
    STORE.register(get_types_from_msg(fields.replace(";", "\n"), name))


def make(msgtype, *values):
    return STORE.types[msgtype](*(np.float32(v) if isinstance(v, list) else v for v in values))


def dump(msgtype, *values):
    return bytes(STORE.serialize_cdr(make(msgtype, *values), msgtype))


class TestAgainstRosbags(WireLaws):
    parse = staticmethod(STORE.deserialize_cdr)

    def dump(self, message, msgtype):
        return bytes(STORE.serialize_cdr(message, msgtype))

    make = staticmethod(RosbagsMessages().make)


def test_px4_attitude():
    q, reset = [0.951549, 0.038135, 0.189308, 0.239298], [math.cos(0.1), 0, 0, math.sin(0.1)]
    sample = decode.px4_attitude(dump("px4_msgs/msg/VehicleAttitude", 9, 5, q, reset, 255))
    assert (sample.stamp, sample.reset_count) == (5000, 255)
    assert_allclose([*sample.R_AB.rpy_deg(), sample.reset_yaw], (10, -20, 60, -0.2), atol=1e-3)


def test_px4_imu():
    def raw(delay):
        counts = np.zeros(4, np.uint8)
        return dump("px4_msgs/msg/SensorCombined", 7, [1, 2, 3], 0, delay, [4, 5, -8], 0, counts)

    assert decode.px4_imu(raw(0)) == (7000, (1, -2, -3), (4, -5, 8))
    with pytest.raises(MessageError, match="invalid"):
        decode.px4_imu(raw(2147483647))


@pytest.mark.parametrize(("north_known", "frame"), [(True, 1), (False, 2)])
def test_px4_odometry_is_ned_with_nan_for_the_unknown(north_known, frame):
    # East, north, up; nose 20° down and 30° north of east.
    pose = Pose((1.0, 2.0, 3.0), Rotation.from_rpy_deg(10, 20, 30))
    sample = s.Px4Odometry(5_000_000, pose, None, (4.0, 5.0, 6.0), None, None, 257, north_known)
    raw = px4.odometry()(sample)
    m = STORE.deserialize_cdr(raw, "px4_msgs/msg/VehicleOdometry")
    assert (m.timestamp_sample, m.reset_counter) == (5000, 1)
    assert m.pose_frame == m.velocity_frame == frame
    assert_allclose([*m.position, *m.position_variance], (2, 1, -3, 5, 4, 6))
    assert_allclose(Rotation.from_wxyz(*m.q).rpy_deg(), (10, -20, 60), atol=1e-4)
    assert abs(np.linalg.norm(m.q) - 1) < 1e-5
    assert np.isnan([*m.velocity, *m.angular_velocity, *m.velocity_variance]).all()
    stamp, (p, R) = decode.px4_pose(raw)
    assert_allclose([stamp, *p, *R.rpy_deg()], (5_000_000, 1, 2, 3, 10, 20, 30), atol=1e-4)


def test_px4_gets_a_velocity_and_a_setpoint_in_ned():
    pose = Pose((1.0, 2.0, 3.0), Rotation.from_rpy_deg(0, 0, 120))
    sample = s.Px4Odometry(0, pose, (4.0, 5.0, 6.0), None, None, (7.0, 8.0, 9.0), 0, True)
    m = STORE.deserialize_cdr(px4.odometry()(sample), "px4_msgs/msg/VehicleOdometry")
    assert_allclose([*m.velocity, *m.velocity_variance], (5, 4, -6, 8, 7, 9))

    goal = s.Setpoint(5, *pose)
    m = STORE.deserialize_cdr(px4.trajectory_setpoint()(goal), "px4_msgs/msg/TrajectorySetpoint")
    assert_allclose([m.timestamp, *m.position, np.degrees(m.yaw)], (0, 2, 1, -3, -30), atol=1e-4)
    assert np.isnan([*m.velocity, *m.acceleration, *m.jerk, m.yawspeed]).all()
    m = STORE.deserialize_cdr(px4.control_mode()(goal), "px4_msgs/msg/OffboardControlMode")
    assert [name for name, value in vars(m).items() if value is True] == ["position"]


FULL = s.Setpoint(5, (1.0, 2.0, 3.0), Rotation.from_yaw(2.0), (4.0, 5.0, 6.0), (7.0, 8.0, 9.0), 0.5)
VELOCITY = s.Setpoint(5, v=FULL.v, yaw_rate=0.5)


@pytest.mark.parametrize(
    ("goal", "flags"), [(FULL, ["position", "velocity", "acceleration"]), (VELOCITY, ["velocity"])]
)
def test_px4_gets_feed_forward_in_ned(goal, flags):
    m = STORE.deserialize_cdr(px4.trajectory_setpoint()(goal), "px4_msgs/msg/TrajectorySetpoint")
    assert_allclose([*m.velocity, m.yawspeed], (5, 4, -6, -0.5))
    rest = (2, 1, -3, 8, 7, -9, math.pi / 2 - 2) if goal is FULL else [math.nan] * 7
    assert_allclose([*m.position, *m.acceleration, m.yaw], rest, atol=1e-6)
    m = STORE.deserialize_cdr(px4.control_mode()(goal), "px4_msgs/msg/OffboardControlMode")
    assert [name for name, value in vars(m).items() if value is True] == flags


@pytest.mark.parametrize(
    ("goal", "mask"), [(FULL, 0), (VELOCITY, 1479), (s.Setpoint(*FULL[:3]), 2552)]
)
def test_mavros_gets_feed_forward_in_enu(goal, mask):
    m = STORE.deserialize_cdr(mavros.position_target()(goal), "mavros_msgs/msg/PositionTarget")
    assert (m.header.stamp.nanosec, m.header.frame_id) == (5, "map")
    assert (m.coordinate_frame, m.type_mask) == (1, mask)
    if goal is FULL:
        values = *xyz(m.position), *xyz(m.velocity), *xyz(m.acceleration_or_force)
        assert_allclose([*values, m.yaw, m.yaw_rate], [*range(1, 10), 2, 0.5])


def test_mavros_status_text():
    raw = mavros.status_text()(Event(5, Level.WARN, "", "hello"))
    m = STORE.deserialize_cdr(raw, "mavros_msgs/msg/StatusText")
    assert (m.severity, m.text) == (4, "hello")


def test_ego_planners_command_is_in_the_mission_frame_whatever_it_says():
    msgtype = "quadrotor_msgs/msg/PositionCommand"
    header = make("std_msgs/msg/Header", make("builtin_interfaces/msg/Time", 0, 5), "world")
    raw = dump(msgtype, header, np.arange(1.0, 10), 2.0, 0.5, np.ones(6), 3, 1)
    assert wire.DECODERS[s.Command][msgtype](raw) == (5, "", [FULL._replace(stamp=0)])
    with pytest.raises(MessageError, match="not laid out"):
        wire.DECODERS[s.Command][msgtype](raw + bytes(24))  # some forks add the jerk


@pytest.mark.parametrize("armed", [True, False])
def test_ardupilots_status(armed):
    header = make("std_msgs/msg/Header", make("builtin_interfaces/msg/Time", 1, 2), "abc")
    raw = dump("ardupilot_msgs/msg/Status", header, 2, armed, 4, not armed)
    assert decode.ardupilot_arming(raw).armed is armed


@pytest.mark.parametrize(
    ("connected", "armed", "result"), [(1, 1, True), (1, 0, False), (0, 0, None)]
)
def test_arming(connected, armed, result):
    header = make("std_msgs/msg/Header", make("builtin_interfaces/msg/Time", 1, 2), "ab")
    assert (
        decode.mavros_arming(dump("mavros_msgs/msg/State", header, connected, armed, "X")).armed
        is result
    )
    raw = dump("px4_msgs/msg/VehicleControlMode", 1, armed, np.full(3, armed, bool), not armed)
    assert decode.px4_arming(raw) == (armed, True, not armed)


def test_ardupilots_dds_imu_is_frd_and_has_no_attitude():
    raw = imu_encoder("base_link_ned")(s.Imu(1, (1.0, 2.0, 3.0), (0.0, 0.0, -9.8)))
    assert decode.imu(raw) == (1, (1, -2, -3), (0, 0, 9.8))
    assert decode.imu(raw, axes="flu").force == (0, 0, -9.8)
    with pytest.raises(MessageError, match="no attitude on this topic"):
        decode.imu_attitude(raw)


def test_a_zero_quaternion_is_no_attitude():
    with pytest.raises(MessageError, match="no attitude on this topic"):
        decode.imu_attitude(imu_encoder("imu")(s.Attitude(1, Rotation(w=0.0))))


def test_a_twist_of_zeros_is_no_twist():
    assert decode.odometry(encode.odometry("a", "b")(s.Odometry(1, Pose())))[2:] == (None,) * 4


def test_the_vendors_message():
    row, controller = [1, 2, 3, 0, 0, 0, 1], "xr_msgs/msg/Controller"
    off = make(controller, 0, 0, False, 0, 0, False, False, False, [0] * 7, -1)
    on = make(controller, 0.5, -0.5, True, 0.75, 0.25, False, True, False, row, 3)
    packet = pico.xr_custom(
        dump("xr_msgs/msg/Custom", 42, 1, make("xr_msgs/msg/Head", row, 3), off, on)
    )
    assert {name: rows.tolist() for name, rows in packet.poses.items()} == {
        "head": [row],
        "right_controller": [row],
    }
    assert packet.buttons == {"right": (0.5, -0.5, 0.25, 0.75, False, True, False, True)}
    assert (packet.clock, packet.stamp) == (42, 0)


LINE = {
    "timeStampNs": 5,
    "Controller": {"left": {"pose": "1,2,3E-05,0,0,0,1", "grip": 1.0, "menuButton": True}},
    "Hand": {"rightHand": {"isActive": 0}},
    "Body": {"joints": [{"p": f"{n},0,0,0,0,0,1"} for n in range(24)]},
    "Motion": {"joints": [{"p": "1,1,1,0,0,0,1", "sn": name} for name in "AB"], "len": 1},
}


def test_a_log_line():
    packet = pico_log.log_packet(json.dumps(LINE).encode())
    assert list(packet.poses) == ["left_controller", "right_hand", "body", "tracker:A"]
    assert (packet.poses["left_controller"][0, 2], packet.poses["right_hand"]) == (3e-5, None)
    assert (packet.buttons["left"].grip, packet.buttons["left"].menu) == (1.0, True)
    with pytest.raises(MessageError, match="decimal commas"):
        pico_log.log_packet(json.dumps(LINE).replace("3E-05", "0,3").encode())


@given(st.integers(0, 300), st.integers(0, 20), st.text('{}[],:"0enul', max_size=5))
def test_a_mangled_log_is_read_or_refused(tmp_path, at, cut, insert):
    text = json.dumps(LINE)
    (tmp_path / "log.txt").write_text(text[:at] + insert + text[at + cut :])
    with contextlib.suppress(InputError, MessageError):
        for _, line in pico_log.read_log(tmp_path / "log.txt"):
            assert all(
                r is None or r.shape[1] == 7 for r in pico_log.log_packet(line).poses.values()
            )


PAIRS = [(kind, msgtype) for kind, types in wire.DECODERS.items() for msgtype in types]
VALID = encode.odometry("world", "body")(s.Odometry(1, Pose(), (1.0, 0.0, 0.0)))


@settings(max_examples=400)
@given(
    st.sampled_from(PAIRS), st.integers(0, 120), st.binary(max_size=24), st.integers(0, len(VALID))
)
def test_any_bytes_are_delivered_or_counted(pair, at, noise, length):
    delivered = []
    options = {"device": "head"} if pair[0] is VrPacket else {}
    port = Input("key", "/topic", pair[0], lambda sample, _: delivered.append(sample), options)
    wire.receiver(port, pair[1])((VALID[:at] + noise + VALID[at + len(noise) :])[: length + 30], 1)
    assert len(delivered) + port.drops.total() == 1
    if delivered and pair[0] is s.Odometry:
        assert np.isfinite(delivered[0].pose.matrix()).all()
