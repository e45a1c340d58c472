"""The simulation's ROS node and clock. Times are microseconds since the autopilot booted."""

import os
import time

import rclpy
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

SECOND = 1_000_000
BOOT = int(os.environ.get("ROS_TIME_AT_BOOT", time.time())) * SECOND
BEST_EFFORT = qos_profile_sensor_data
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def stamp(time_us):
    seconds, rest = divmod(BOOT + time_us, SECOND)
    return Time(sec=seconds, nanosec=rest * 1000)


def time_of(message):
    return message.header.stamp.sec * SECOND + message.header.stamp.nanosec // 1000 - BOOT


def xyz(v):
    return (v.x, v.y, v.z)


def wxyz(q):
    return (q.w, q.x, q.y, q.z)


def vector(v):
    return Vector3(x=v[0], y=v[1], z=v[2])


def quaternion(q):
    return Quaternion(w=q[0], x=q[1], y=q[2], z=q[3])


def pose(p, q):
    return Pose(position=Point(x=p[0], y=p[1], z=p[2]), orientation=quaternion(q))


class Ros:
    def __init__(self, namespace):
        rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
        self._node = rclpy.create_node("simulation", namespace=namespace)
        self._subscriptions, self._services = [], []
        self._publish_clock = self.publisher(Clock, "/clock", BEST_EFFORT)

    def publisher(self, kind, topic, qos):
        return self._node.create_publisher(kind, topic, qos).publish

    def subscribe(self, kind, topic, callback, qos):
        self._subscriptions.append(self._node.create_subscription(kind, topic, callback, qos))

    def serve(self, kind, name, answer):
        self._services.append(self._node.create_service(kind, name, answer))

    def trigger(self, service):
        """Returns a function that calls it, and does not wait for the answer."""
        client = self._node.create_client(Trigger, service)
        return lambda: client.call_async(Trigger.Request())

    def has_subscriber(self, topic):
        return self._node.count_subscribers(self._node.resolve_topic_name(topic)) > 0

    def set_clock(self, time_us):
        self._publish_clock(Clock(clock=stamp(time_us)))

    def deliver(self):
        """Runs the callbacks of what has arrived. An executor would cost more than the physics."""
        for subscription in self._subscriptions:
            while taken := subscription.handle.take_message(subscription.msg_type, False):
                subscription.callback(taken[0])
        for service in self._services:
            request, header = service.handle.service_take_request(service.srv_type.Request)
            if header:
                service.send_response(service.callback(request), header)
