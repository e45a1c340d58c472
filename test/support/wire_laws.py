"""What any real serialiser must agree with. The tests run these on rosbags' and on rclpy's.

`parse(raw, type)` returns a message object, and `dump(message, type)` its bytes.
"""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from support.strategies import frames, poses, stamps, vectors
from vins_mission_tf import samples as s
from vins_mission_tf import vr_samples as vr
from vins_mission_tf.events import Diagnostics, Level, Status
from vins_mission_tf.offline.simulation.write import imu_encoder
from vins_mission_tf.ports import Output
from vins_mission_tf.wire import DECODERS, encoder

COVARIANCE = [float(n) for n in range(36)]


def xyz(v):
    return (v.x, v.y, v.z)


def pose_of(m):
    p, q = (m.position, m.orientation) if hasattr(m, "position") else (m.translation, m.rotation)
    return (xyz(p), (*xyz(q), q.w))


def header_of(m):
    return m.header.stamp.sec * 10**9 + m.header.stamp.nanosec, m.header.frame_id


class WireLaws:
    def sent(self, msgtype, names, sample):
        return self.parse(encoder(Output("", msgtype, names))(sample), msgtype)

    def read(self, kind, message, msgtype, **options):
        return DECODERS[kind][msgtype](self.dump(message, msgtype), **options)

    @given(stamps, frames, frames, poses, vectors, vectors)
    def test_odometry(self, stamp, frame, child, pose, linear, angular):
        msgtype = "nav_msgs/msg/Odometry"
        sample = s.Odometry(stamp, pose, linear, angular, COVARIANCE, COVARIANCE[::-1])
        m = self.sent(msgtype, (frame, child), sample)
        assert (*header_of(m), m.child_frame_id, pose_of(m.pose.pose)) == (
            stamp,
            frame,
            child,
            pose,
        )
        assert (xyz(m.twist.twist.linear), xyz(m.twist.twist.angular)) == (linear, angular)
        assert (list(m.pose.covariance), list(m.twist.covariance)) == sample[4:]
        back = self.read(s.Odometry, m, msgtype)
        assert (back.stamp, back.pose.p, back.linear or (0, 0, 0)) == (stamp, pose.p, linear)
        assert (list(back.pose_covariance), list(back.twist_covariance)) == sample[4:]
        assert_allclose(back.pose.R, pose.R)
        assert self.read(s.AutopilotPose, m, msgtype).pose.p == pose.p

        narrow = self.make(
            "geometry_msgs/msg/PoseWithCovarianceStamped", header=m.header, pose=m.pose
        )
        back = self.read(s.Odometry, narrow, "geometry_msgs/msg/PoseWithCovarianceStamped")
        assert (back.pose.p, list(back.pose_covariance)) == (pose.p, COVARIANCE)

    @given(stamps, frames, poses)
    def test_pose(self, stamp, frame, pose):
        msgtype = "geometry_msgs/msg/PoseStamped"
        m = self.sent(msgtype, (frame,), s.StampedPose(stamp, pose))
        assert (*header_of(m), pose_of(m.pose)) == (stamp, frame, pose)
        assert self.read(s.Odometry, m, msgtype).pose.p == pose.p
        assert self.read(s.AutopilotPose, m, msgtype).pose.p == pose.p
        command = self.read(s.Command, m, msgtype)
        assert (*command[:2], command.points[0].p) == (stamp, frame.removeprefix("/"), pose.p)
        assert_allclose(self.read(s.Attitude, m, msgtype).R_AB, pose.R)
        assert_allclose(
            self.read(vr.VrPacket, m, msgtype, device="head").poses["head"], [pose.p + pose.R]
        )

    @given(stamps, frames, vectors, vectors)
    def test_twist_and_acceleration(self, stamp, frame, linear, angular):
        for name in ("twist", "accel"):
            m = self.sent(
                f"geometry_msgs/msg/{name.title()}Stamped",
                (frame,),
                s.Twist(stamp, linear, angular),
            )
            body = getattr(m, name)
            assert (*header_of(m), xyz(body.linear), xyz(body.angular)) == (
                stamp,
                frame,
                linear,
                angular,
            )

    @given(stamps, frames, vectors, vectors)
    def test_velocity_command(self, stamp, frame, linear, angular):
        msgtype = "geometry_msgs/msg/TwistStamped"
        m = self.sent(msgtype, (frame,), s.Twist(stamp, linear, angular))
        assert self.read(s.Command, m, msgtype).points == [
            s.Setpoint(0, v=linear, yaw_rate=angular[2])
        ]

    @given(
        frames,
        st.lists(frames, max_size=2),
        st.lists(st.tuples(vectors, vectors, vectors, st.integers(1, 3)), max_size=3),
    )
    def test_trajectory(self, frame, joints, rows):
        """Each row has the first one, two or three derivatives, and a second joint."""
        make, msgtype = self.make, "trajectory_msgs/msg/MultiDOFJointTrajectory"

        def triple(v):
            return make("geometry_msgs/msg/Vector3", x=v[0], y=v[1], z=v[2])

        def twists(v):
            return [make("geometry_msgs/msg/Twist", linear=triple(v), angular=triple(v))] * 2

        level = make("geometry_msgs/msg/Quaternion", w=1.0)
        points = [
            make(
                f"{msgtype}Point",
                transforms=[
                    make("geometry_msgs/msg/Transform", translation=triple(x), rotation=level)
                    for x in (p, v)
                ],
                velocities=twists(v) * (order > 1),
                accelerations=twists(a) * (order > 2),
                time_from_start=make("builtin_interfaces/msg/Duration", sec=n, nanosec=7),
            )
            for n, (p, v, a, order) in enumerate(rows)
        ]
        header = make("std_msgs/msg/Header", frame_id=frame)
        m = make(msgtype, header=header, joint_names=joints, points=points)
        found = DECODERS[s.Command][msgtype](self.dump(m, msgtype)).points
        assert [(x.stamp, x.p, x.v, x.a, x.yaw_rate) for x in found] == [
            (n * 10**9 + 7, p, *((v, a if order > 2 else None, v[2]) if order > 1 else [None] * 3))
            for n, (p, v, a, order) in enumerate(rows)
        ]

    @given(stamps, st.lists(st.builds(s.Transform, frames, frames, poses), max_size=4))
    def test_transforms(self, stamp, transforms):
        m = self.sent("tf2_msgs/msg/TFMessage", (), s.Transforms.of(stamp, transforms))
        found = [(*header_of(t), t.child_frame_id, pose_of(t.transform)) for t in m.transforms]
        assert found == [(stamp, *transform) for transform in transforms]
        for t, transform in zip(m.transforms, transforms, strict=True):
            assert (
                self.read(s.Odometry, t, "geometry_msgs/msg/TransformStamped").pose.p
                == transform.pose.p
            )

    @given(frames, st.lists(st.builds(s.StampedPose, stamps, poses), min_size=1, max_size=3))
    def test_path(self, frame, path):
        m = self.sent("nav_msgs/msg/Path", (frame,), path)
        assert header_of(m) == (path[-1].stamp, frame)
        assert [(*header_of(p), pose_of(p.pose)) for p in m.poses] == [
            (t, frame, X) for t, X in path
        ]

    @given(stamps, frames, vectors, vectors.filter(any), poses)
    def test_imu(self, stamp, frame, rate, force, pose):
        msgtype = "sensor_msgs/msg/Imu"
        m = self.parse(imu_encoder(frame)(s.Imu(stamp, rate, force)), msgtype)
        assert (xyz(m.angular_velocity), xyz(m.linear_acceleration)) == (rate, force)
        assert self.read(s.Imu, m, msgtype) == (stamp, rate, force)
        m.orientation.x, m.orientation.y, m.orientation.z, m.orientation.w = pose.R
        m.orientation_covariance = np.zeros(9)
        assert_allclose(self.read(s.Attitude, m, msgtype).R_AB, pose.R)

    @given(stamps, frames, frames, st.dictionaries(frames, frames, max_size=3))
    def test_diagnostics(self, stamp, name, message, values):
        sample = Diagnostics(stamp, name, Status(Level.ERROR, message, values))
        (status,) = self.sent("diagnostic_msgs/msg/DiagnosticArray", (), sample).status
        assert (status.name, status.message) == (name, message)
        assert status.level in (2, b"\x02")
        assert {pair.key: pair.value for pair in status.values} == values

    @given(frames, st.lists(st.builds(s.Arrow, frames, vectors, st.just((1, 0.5, 0))), max_size=2))
    def test_arrows(self, frame, arrows):
        markers = self.sent("visualization_msgs/msg/MarkerArray", (frame,), arrows).markers
        found = [
            (m.header.frame_id, m.ns, m.type, xyz(m.points[1]), m.color.g, m.frame_locked)
            for m in markers
        ]
        assert found == [(frame, arrow.name, 0, arrow.tip, 0.5, True) for arrow in arrows]

    @given(stamps, frames, poses)
    def test_pose_array(self, stamp, frame, pose):
        msgtype, rows = (
            "geometry_msgs/msg/PoseArray",
            [(float(n), *pose.p[1:], *pose.R) for n in range(24)],
        )
        m = self.sent(msgtype, (frame,), vr.StampedRows(stamp, rows))
        assert [sum(pose_of(p), ()) for p in m.poses] == rows
        assert_allclose(self.read(vr.VrPacket, m, msgtype, device="body").poses["body"], rows)

    @given(stamps, frames)
    def test_joy(self, stamp, frame):
        buttons = vr.Buttons(0.5, -0.25, 1.0, 0.75, True, False, False, True)
        m = self.sent("sensor_msgs/msg/Joy", (frame,), vr.StampedButtons(stamp, buttons))
        assert (list(m.axes), list(m.buttons)) == ([0.5, -0.25, 1.0, 0.75], [1, 0, 0, 1])
        assert self.read(vr.VrPacket, m, "sensor_msgs/msg/Joy", device="left").buttons == {
            "left": buttons
        }

    @given(st.booleans(), stamps, poses)
    def test_flags_and_the_mission_frame(self, flag, stamp, pose):
        m = self.sent("std_msgs/msg/Bool", (), flag)
        assert m.data == self.read(s.Arming, m, "std_msgs/msg/Bool").armed == flag
        m = self.sent("std_msgs/msg/String", (), s.MissionFrame(stamp, 7, pose.R, flag))
        back = self.read(s.MissionFrame, m, "std_msgs/msg/String")
        assert (back.stamp, back.latched, back.resting) == (stamp, 7, flag)
        assert_allclose(back.R_MB, pose.R)
