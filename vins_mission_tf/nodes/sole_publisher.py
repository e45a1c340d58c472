"""Holds an alignment node back while another publishes on the same topics. See election.py."""

import json
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from ..events import Diagnostics, Level, Status
from ..ports import Output
from ..samples import SECOND
from .election import GONE_AFTER_NS, HEARTBEAT_PERIOD_NS, Election, Heartbeat, Role
from .executors import Urgency
from .loop import Loop
from .notices import Notices, Subject
from .private_file import PrivateFile, digest
from .publisher import Publishers
from .run import Restart

POSE_TOPIC = "mission/odometry"
UPDATE_PERIOD_NS = SECOND // 10
HEARTBEAT_DEPTH = 10


class SolePublisher:
    def __init__(self, node: Node, loop: Loop, start: Callable[[], Notices]) -> None:
        """`start` connects the process's inputs and outputs, and returns the node's notices."""
        self._node, self._loop, self._start = node, loop, start
        self._notices = Notices(node.get_logger())
        self._pose_topic = node.resolve_topic_name(POSE_TOPIC)
        key = node.context.get_domain_id(), self._pose_topic
        self._lock = socket.socket(socket.AF_UNIX)
        self._lock_name = f"\0vins_mission_tf-{digest(*key)}"
        self._file = PrivateFile("active", *key)
        self._status: Output[Diagnostics] | None = None

        name = f"{node.get_fully_qualified_name()} (pid {os.getpid()} on {socket.gethostname()})"
        self._election = Election(name, time.monotonic_ns(), self._take_lock, self._predecessor())
        # The underscore hides the topic from `ros2 topic list` and `ros2 bag record -a`.
        topic = f"{self._pose_topic}/_heartbeat"
        latched = DurabilityPolicy.TRANSIENT_LOCAL
        self._heartbeats = node.create_publisher(
            String, topic, QoSProfile(depth=1, durability=latched)
        )
        subscription = node.create_subscription(
            String, topic, self._hear, QoSProfile(depth=HEARTBEAT_DEPTH, durability=latched)
        )
        loop.set_urgency(subscription, lambda: Urgency.SELDOM)
        self._update()
        loop.every(UPDATE_PERIOD_NS, self._update)
        loop.every(HEARTBEAT_PERIOD_NS, self._beat)

    def _take_lock(self) -> bool:
        """An abstract socket's name is free again the moment that its process dies."""
        try:
            self._lock.bind(self._lock_name)
        except OSError:
            return False
        return True

    def _predecessor(self) -> int | None:
        """Since when the process before this one was active, if it died just now."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved = self._file.read()
            if saved and time.monotonic_ns() - saved["alive_ns"] < GONE_AFTER_NS:
                return int(saved["active_since_ns"])
        return None

    def _hear(self, message: String) -> None:
        with suppress(ValueError, KeyError, TypeError, OverflowError, RecursionError):
            fields = json.loads(message.data)
            active_ns = None if fields["active_ns"] is None else int(fields["active_ns"])
            self._election.hear(Heartbeat(str(fields["name"]), active_ns), time.monotonic_ns())

    def _beat(self) -> None:
        election, now = self._election, time.monotonic_ns()
        self._heartbeats.publish(String(data=json.dumps(election.heartbeat(now)._asdict())))
        if election.role is Role.ACTIVE:
            with suppress(OSError):
                self._file.write({"alive_ns": now, "active_since_ns": election.active_since})
        elif election.role is Role.STANDBY:
            self._publish_standby_status()

    def _update(self) -> None:
        election, before = self._election, self._election.role
        election.update(time.monotonic_ns())
        if election.role is Role.ACTIVE and before is not Role.ACTIVE:
            self._notices = self._start()
            self._beat()
        self._name_the_others()
        if election.role is Role.DISPLACED:
            with suppress(OSError):
                self._file.remove()
            # A new start takes back all that this one latched, and then waits its turn.
            raise Restart

    def _name_the_others(self) -> None:
        role, others = self._election.role, self._election.others()
        if role is Role.ACTIVE and others:
            names = ", ".join(sorted(other.name for other in others))
            text = f"a second alignment node is on {self._pose_topic}: {names}; stop that one"
            self._notices.announce(Subject.SECOND_NODE, Level.WARN, text)
        elif role in (Role.STANDBY, Role.DISPLACED):
            active = [other.name for other in others if other.active_ns is not None]
            first = min(active, default="a process on this computer")
            text = (
                f"another alignment node publishes {self._pose_topic}: {first}; "
                "stop one of the two, or give each aircraft its own namespace"
            )
            self._notices.announce(Subject.SECOND_NODE, Level.ERROR, text)
        else:
            self._notices.withdraw(Subject.SECOND_NODE)

    def _publish_standby_status(self) -> None:
        if self._status is None:
            self._status = Output("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
            Publishers(self._loop).advertise(self._node, self._status)
        status = Status(Level.ERROR, "standby: this node publishes nothing", {"state": "standby"})
        name = self._node.get_fully_qualified_name()
        self._status.send(Diagnostics(time.time_ns(), name, self._notices.added_to(status)))
