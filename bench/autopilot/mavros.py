"""Stands in for MAVROS 2.12: its topics, QoS and conversions, with time sync settled.

Without `mavros_msgs`, `mavros/state` and `mavros/extended_state` are Bools: armed, and landed.
"""

import math
from functools import cache
from importlib.util import find_spec

import numpy as np
from frames import R_FRD_FLU, R_NED_ENU, ZERO, rotate, swap_attitude, swap_body, swap_world, yaw_of
from geometry_msgs.msg import PoseStamped, TwistStamped
from link import TARGET, mavlink
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import ParameterType, ParameterValue
from rcl_interfaces.srv import GetParameters
from ros import (
    BEST_EFFORT,
    BOOT,
    LATCHED,
    SECOND,
    pose,
    quaternion,
    stamp,
    time_of,
    vector,
    wxyz,
    xyz,
)
from sensor_msgs.msg import FluidPressure, Imu, NavSatFix, NavSatStatus
from std_msgs.msg import Bool, Header
from transforms3d.euler import euler2quat

MILLI_G = 9.80665e-3  # m/s²
POSITION_AND_YAW_ONLY = 0b1001_1111_1000
HAS_MESSAGES = bool(find_spec("mavros_msgs"))
PRESSURE_UPDATED = 1 << 9
UNKNOWN = 0xFFFF
UPPER = np.triu_indices(6)


@cache
def _both_halves(R):
    return np.kron(np.eye(2), np.transpose([rotate(R, axis) for axis in np.eye(3).tolist()]))


def upper_triangle(covariance, R):
    turn = _both_halves(R)
    return (turn @ covariance.reshape(6, 6) @ turn.T)[UPPER].tolist()


class Mavros:
    def __init__(self, ros, link, pose_frame, value_of):
        """MAVROS labels each pose LOCAL_FRD. Another `pose_frame` shows what the label does."""
        self._link, self._pose_frame, self._now = link, pose_frame, 0
        self._value_of, self._deaf_until = value_of, 0
        self._attitude, self._raw = Imu(), Imu()
        self._attitude.header.frame_id = self._raw.header.frame_id = "base_link"
        self._attitude.linear_acceleration_covariance[0] = -1
        self._raw.orientation_covariance[0] = -1
        self._publish_attitude = ros.publisher(Imu, "mavros/imu/data", BEST_EFFORT)
        self._publish_raw = ros.publisher(Imu, "mavros/imu/data_raw", BEST_EFFORT)
        self._publish_pose = ros.publisher(PoseStamped, "mavros/local_position/pose", BEST_EFFORT)
        self._publish_pressure = ros.publisher(
            FluidPressure, "mavros/imu/static_pressure", BEST_EFFORT
        )
        gnss = "mavros/global_position/raw"
        self._publish_fix = ros.publisher(NavSatFix, f"{gnss}/fix", BEST_EFFORT)
        self._publish_speed = ros.publisher(TwistStamped, f"{gnss}/gps_vel", BEST_EFFORT)
        link.on("TIMESYNC", self._on_timesync)
        link.on("ATTITUDE", self._on_euler_angles)
        link.on("ATTITUDE_QUATERNION", lambda m: self._on_attitude(m, (m.q1, m.q2, m.q3, m.q4)))
        link.on("HIGHRES_IMU", self._on_highres_imu)
        link.on("SCALED_PRESSURE", self._on_scaled_pressure)
        link.on("GPS_RAW_INT", self._on_fix)
        link.on("RAW_IMU", lambda m: self._on_imu(m, MILLI_G, 1e-3))
        link.on("LOCAL_POSITION_NED", self._on_position)
        ros.subscribe(Odometry, "mavros/odometry/out", self._send_odometry, 1)
        ros.subscribe(PoseStamped, "mavros/setpoint_position/local", self._send_goal, BEST_EFFORT)
        ros.serve(GetParameters, "mavros/param/get_parameters", self._get_parameters)
        if HAS_MESSAGES:
            from mavros_messages import MavrosMessages

            MavrosMessages(ros, link)
        else:
            armed = ros.publisher(Bool, "mavros/state", LATCHED)
            landed = ros.publisher(Bool, "mavros/extended_state", LATCHED)
            on_ground = mavlink.MAV_LANDED_STATE_ON_GROUND
            link.on("HEARTBEAT", lambda _: armed(Bool(data=link.armed)))
            link.on("EXTENDED_SYS_STATE", lambda m: landed(Bool(data=m.landed_state == on_ground)))

    def drop_imus(self, seconds):
        self._deaf_until = self._now + seconds * SECOND

    def tick(self, now):
        self._now = now
        self._link.deliver()

    def _on_timesync(self, message):
        if message.tc1 == 0:
            self._link.mav.timesync_send((BOOT + self._now) * 1000, message.ts1)

    def _on_euler_angles(self, message):
        self._on_attitude(message, euler2quat(message.roll, message.pitch, message.yaw).tolist())

    def _on_attitude(self, message, R_NED_FRD):
        imu, rate = self._attitude, (message.rollspeed, message.pitchspeed, message.yawspeed)
        imu.header.stamp = stamp(message.time_boot_ms * 1000)
        imu.orientation = quaternion(swap_attitude(R_NED_FRD))
        imu.angular_velocity = vector(swap_body(rate))
        if self._now >= self._deaf_until:
            self._publish_attitude(imu)

    def _on_imu(self, message, force_unit, rate_unit):
        force = [force_unit * value for value in (message.xacc, message.yacc, message.zacc)]
        rate = [rate_unit * value for value in (message.xgyro, message.ygyro, message.zgyro)]
        imu = self._raw
        imu.header.stamp = stamp(message.time_usec)
        imu.linear_acceleration = self._attitude.linear_acceleration = vector(swap_body(force))
        imu.angular_velocity = vector(swap_body(rate))
        self._attitude.linear_acceleration_covariance[0] = 0
        if self._now >= self._deaf_until:
            self._publish_raw(imu)

    def _on_highres_imu(self, message):
        self._on_imu(message, 1.0, 1.0)
        if message.fields_updated & PRESSURE_UPDATED:
            header = self._raw.header
            self._publish_pressure(
                FluidPressure(header=header, fluid_pressure=message.abs_pressure)
            )

    def _on_scaled_pressure(self, message):
        if "HIGHRES_IMU" not in self._link.latest:
            header = Header(stamp=stamp(message.time_boot_ms * 1000), frame_id="base_link")
            pascals = message.press_abs * 100
            self._publish_pressure(FluidPressure(header=header, fluid_pressure=pascals))

    def _on_fix(self, message):
        header = Header(stamp=stamp(message.time_usec or self._now), frame_id="base_link")
        fix = NavSatFix(header=header, latitude=message.lat / 1e7, longitude=message.lon / 1e7)
        has_fix = message.fix_type >= mavlink.GPS_FIX_TYPE_3D_FIX
        fix.status.status = NavSatStatus.STATUS_FIX if has_fix else NavSatStatus.STATUS_NO_FIX
        fix.position_covariance[::4] = np.square([message.h_acc] * 2 + [message.v_acc]) / 1e6
        fix.position_covariance_type = NavSatFix.COVARIANCE_TYPE_DIAGONAL_KNOWN
        self._publish_fix(fix)
        if UNKNOWN not in (message.vel, message.cog):
            speed, course = message.vel / 100, math.radians(message.cog / 100)
            motion = TwistStamped(header=Header(stamp=header.stamp, frame_id="map"))
            motion.twist.linear = vector((speed * math.sin(course), speed * math.cos(course), 0.0))
            self._publish_speed(motion)

    def _get_parameters(self, request):
        return GetParameters.Response(values=[self._parameter(name) for name in request.names])

    def _parameter(self, name):
        if not (held := self._link.parameters.get(name)):
            return ParameterValue(type=ParameterType.PARAMETER_NOT_SET)
        value = self._value_of(held)
        if held.param_type == mavlink.MAV_PARAM_TYPE_REAL32:
            return ParameterValue(type=ParameterType.PARAMETER_DOUBLE, double_value=value)
        return ParameterValue(type=ParameterType.PARAMETER_INTEGER, integer_value=int(value))

    def _on_position(self, message):
        p = swap_world((message.x, message.y, message.z))
        local = PoseStamped(pose=pose(p, wxyz(self._attitude.orientation)))
        local.header.stamp, local.header.frame_id = stamp(message.time_boot_ms * 1000), "map"
        self._publish_pose(local)

    def _send_odometry(self, message):
        # With other names, MAVROS finds no transform and sends garbage.
        assert (message.header.frame_id, message.child_frame_id) == ("odom", "base_link")
        twist = message.twist.twist
        self._link.mav.odometry_send(
            BOOT + time_of(message),
            self._pose_frame,
            mavlink.MAV_FRAME_BODY_FRD,
            *swap_world(xyz(message.pose.pose.position)),
            swap_attitude(wxyz(message.pose.pose.orientation)),
            *swap_body(xyz(twist.linear)),
            *swap_body(xyz(twist.angular)),
            upper_triangle(message.pose.covariance, R_NED_ENU),
            upper_triangle(message.twist.covariance, R_FRD_FLU),
            estimator_type=mavlink.MAV_ESTIMATOR_TYPE_VISION,
        )

    def _send_goal(self, message):
        self._link.mav.set_position_target_local_ned_send(
            (BOOT + time_of(message)) // 1000 % 2**32,
            *TARGET,
            mavlink.MAV_FRAME_LOCAL_NED,
            POSITION_AND_YAW_ONLY,
            *swap_world(xyz(message.pose.position)),
            *ZERO,
            *ZERO,
            yaw=yaw_of(swap_attitude(wxyz(message.pose.orientation))),
            yaw_rate=0.0,
        )
