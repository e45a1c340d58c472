"""As the ROS 2 tutorials teach:  textbook.py alignment|imu|pico|cloud [events] [one-imu]"""

import contextlib
import sys
from collections import deque

import numpy as np
import rclpy
from geometry import OPTICAL, Aircraft, array, matrix, mount
from geometry_msgs.msg import (
    AccelStamped,
    Point,
    Pose,
    PoseArray,
    PoseStamped,
    Quaternion,
    TransformStamped,
    TwistStamped,
    Vector3,
)
from nav_msgs.msg import Odometry, Path
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data as sensor_data
from sensor_msgs.msg import Imu, PointCloud2
from sensor_msgs_py.point_cloud2 import create_cloud, read_points
from std_msgs.msg import Bool, Header
from tf2_ros import Buffer, TransformBroadcaster, TransformListener
from transforms3d import euler, quaternions

X_BC = mount((0.15, 0.02, -0.04), (0, 20, 0))


def vector(v):
    return Vector3(x=v[0], y=v[1], z=v[2])


def pose(X):
    w, x, y, z = quaternions.mat2quat(X[:3, :3])
    return Pose(
        position=Point(x=X[0, 3], y=X[1, 3], z=X[2, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w)
    )


def transform(header, child, message):
    result = TransformStamped(header=header, child_frame_id=child)
    result.transform.translation = vector(array(message.position))
    result.transform.rotation = message.orientation
    return result


class Alignment(Node):
    def __init__(self):
        super().__init__("alignment_node")
        self.aircraft, self.tf = Aircraft(X_BC, np.eye(4)), TransformBroadcaster(self)
        self.odometry = self.create_publisher(Odometry, "mission/odometry", 10)
        self.fast = self.create_publisher(Odometry, "mission/fast_odometry", 10)
        self.feed = self.create_publisher(Odometry, "mavros/odometry/out", 10)
        self.pose = self.create_publisher(PoseStamped, "mission/pose", 10)
        self.camera = self.create_publisher(PoseStamped, "mission/camera_pose", 10)
        self.twist = self.create_publisher(TwistStamped, "mission/twist", 10)
        path, ready = (
            self.create_publisher(Path, "mission/path", 10),
            self.create_publisher(Bool, "mission/ready", 10),
        )
        self.path = Path(header=Header(frame_id="mission"))
        self.create_timer(1.0, lambda: path.publish(self.path))
        self.create_timer(0.1, lambda: ready.publish(Bool(data=self.aircraft.X_MW is not None)))
        self.create_subscription(Odometry, "odometry", self.on_odometry, sensor_data)
        self.create_subscription(Imu, "mavros/imu/data", self.aircraft.on_attitude, sensor_data)
        self.create_subscription(Imu, "mavros/imu/data_raw", self.on_imu, sensor_data)
        if "one-imu" not in sys.argv:
            self.create_subscription(Imu, "camera/camera/imu", self.on_camera_imu, sensor_data)

    def message(self, header, X, v):
        result = Odometry(header=header, child_frame_id="base_link")
        result.pose.pose, result.twist.twist.linear = pose(X), vector(X[:3, :3].T @ v)
        result.pose.covariance = result.twist.covariance = (0.01 * np.eye(6)).ravel()
        return result

    def on_odometry(self, message):
        if not self.aircraft.on_odometry(message):
            return
        header, X = Header(stamp=message.header.stamp, frame_id="mission"), self.aircraft.X_MB
        odometry = self.message(header, X, self.aircraft.v)
        self.feed.publish(odometry)
        self.odometry.publish(odometry)
        stamped = PoseStamped(header=header, pose=odometry.pose.pose)
        self.pose.publish(stamped)
        self.camera.publish(PoseStamped(header=header, pose=pose(X @ X_BC)))
        twist = TwistStamped(header=header)
        twist.twist.linear = vector(self.aircraft.v)
        self.twist.publish(twist)
        level = np.eye(4)
        level[:3, :3] = euler.euler2mat(*euler.mat2euler(X[:3, :3])[:2], 0).T
        in_body = Header(stamp=header.stamp, frame_id="base_link")
        self.tf.sendTransform(
            [
                transform(header, "base_link", stamped.pose),
                transform(in_body, "base_level", pose(level)),
            ]
        )
        poses = self.path.poses
        if not poses or np.linalg.norm(array(poses[-1].pose.position) - X[:3, 3]) > 0.05:
            poses.append(stamped)
            del poses[:-500]

    def on_imu(self, message):
        if self.aircraft.predict(message):
            header = Header(stamp=message.header.stamp, frame_id="mission")
            self.fast.publish(self.message(header, *self.aircraft.fast[1:]))

    def on_camera_imu(self, message):
        self.camera_force = array(message.linear_acceleration)


class Acceleration(Node):
    def __init__(self):
        super().__init__("imu_node")
        self.aircraft = Aircraft(X_BC, np.eye(4))
        self.create_subscription(Imu, "mavros/imu/data", self.aircraft.on_attitude, sensor_data)
        self.connect("mavros/imu/data_raw", "flight_imu")
        self.connect("camera/camera/imu", "camera_imu")

    def connect(self, topic, name):
        publisher = self.create_publisher(AccelStamped, f"mission/{name}/acceleration", 10)

        def on_imu(message):
            a = self.aircraft.acceleration(message, camera=name == "camera_imu")
            if a is not None:
                result = AccelStamped(header=Header(stamp=message.header.stamp, frame_id="mission"))
                result.accel.linear = vector(a)
                publisher.publish(result)

        self.create_subscription(Imu, topic, on_imu, sensor_data)


class Pico(Node):
    def __init__(self):
        super().__init__("pico_node")
        self.tf, self.C = TransformBroadcaster(self), np.eye(4)
        self.C[:3, :3] = OPTICAL @ np.diag([1, -1, -1])
        for name in ("head", "left_controller", "right_controller"):
            self.connect(name)
        self.body = self.create_publisher(PoseArray, "pico/body", 10)
        self.create_subscription(PoseArray, "vr/body", self.on_body, sensor_data)

    def convert(self, message):
        T = np.eye(4)
        T[:3, :3], T[:3, 3] = matrix(message.orientation), array(message.position)
        return pose(self.C @ T @ self.C.T)

    def connect(self, name):
        publisher = self.create_publisher(PoseStamped, f"pico/{name}", 10)

        def on_pose(message):
            header = Header(stamp=message.header.stamp, frame_id="pico_origin")
            result = PoseStamped(header=header, pose=self.convert(message.pose))
            publisher.publish(result)
            self.tf.sendTransform(transform(header, f"pico_{name}", result.pose))

        self.create_subscription(PoseStamped, f"vr/{name}", on_pose, sensor_data)

    def on_body(self, message):
        header = Header(stamp=message.header.stamp, frame_id="pico_origin")
        result = PoseArray(header=header, poses=[self.convert(joint) for joint in message.poses])
        self.body.publish(result)
        self.tf.sendTransform(
            [transform(header, f"pico_body_{n}", p) for n, p in enumerate(result.poses)]
        )


class Cloud(Node):
    """Waits for TF, then takes the steps of tf2_sensor_msgs' `do_transform_cloud`."""

    def __init__(self):
        super().__init__("cloud_node")
        self.buffer, self.waiting = Buffer(), deque(maxlen=5)
        self.listener = TransformListener(self.buffer, self)
        self.publisher = self.create_publisher(PointCloud2, "mission/cloud", 5)
        self.create_subscription(PointCloud2, "points", lambda m: self.waiting.append(m), 5)
        self.create_timer(0.05, self.pass_on)

    def pass_on(self):
        while self.waiting:
            header = self.waiting[0].header
            if not self.buffer.can_transform("mission", header.frame_id, header.stamp):
                return
            link = self.buffer.lookup_transform("mission", header.frame_id, header.stamp).transform
            cloud = self.waiting.popleft()
            points = read_points(cloud).copy()
            xyz = structured_to_unstructured(points[["x", "y", "z"]])
            xyz = np.einsum("ij,pj->pi", matrix(link.rotation), xyz) + array(link.translation)
            points[["x", "y", "z"]] = unstructured_to_structured(xyz)
            header.frame_id = "mission"
            self.publisher.publish(create_cloud(header, cloud.fields, points))


rclpy.init()
node = {"alignment": Alignment, "imu": Acceleration, "pico": Pico, "cloud": Cloud}[sys.argv[1]]()
executor = None
if "events" in sys.argv:
    from rclpy.experimental import EventsExecutor

    executor = EventsExecutor()
with contextlib.suppress(KeyboardInterrupt):
    rclpy.spin(node, executor)
