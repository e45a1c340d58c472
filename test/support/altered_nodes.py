"""`mission_nodes` with one thing altered:  altered_nodes.py WHAT --ros-args ..."""

import os
import signal
import sys

from vins_mission_tf.chains.alignment import AlignmentChain
from vins_mission_tf.nodes import executors, mission
from vins_mission_tf.nodes.publisher import Publishers
from vins_mission_tf.ports import Client


def on_advertise(action):
    advertise = Publishers.advertise

    def altered(self, node, port):
        advertise(self, node, port)
        action(node, port)

    Publishers.advertise = altered


def bugs():
    """SIGUSR1 breaks the accelerations, and SIGUSR2 the pose."""
    ports = []
    on_advertise(lambda _, port: ports.append(port))

    def break_ports(ending):
        for port in ports:
            if port.topic.endswith(ending):
                port.wanted = port.send = lambda *_: 1 / 0

    signal.signal(signal.SIGUSR1, lambda *_: break_ports(("/acceleration", "/markers")))
    signal.signal(signal.SIGUSR2, lambda *_: break_ports("/mission/odometry"))


def no_handles():
    executors.BINDINGS = "rclpy"


def print_publishers():
    def tick(self, now):
        print(*(f"{port.topic} has {port.publishers}" for port in self.inputs))

    AlignmentChain.tick = tick


def clients():
    """Asks for a parameter whenever it has no question open, and prints each outcome."""
    init, tick, open_calls = AlignmentChain.__init__, AlignmentChain.tick, []
    asker = Client("other/get_parameters", "rcl_interfaces/srv/GetParameters", timeout=10**9)
    absent = Client("other/absent", "no_such_msgs/srv/Thing")

    def on_reply(response, _):
        print("reply:", response and response.values[0].integer_value, absent.trouble)
        open_calls.clear()

    def init_with_clients(self, *arguments):
        init(self, *arguments)
        self.add_client(asker), self.add_client(absent)

    def tick_and_ask(self, now):
        tick(self, now)
        if asker.ready() and not open_calls and not absent.ready():
            open_calls.append(asker.call({"names": ["answer"]}, on_reply))

    AlignmentChain.__init__, AlignmentChain.tick = init_with_clients, tick_and_ask


def pid_as_state():
    """The state is the process id, so that a test can see whose state was restored."""
    tick = AlignmentChain.tick

    def tick_and_save(self, now):
        tick(self, now)
        self.save({"pid": os.getpid()})

    AlignmentChain.tick = tick_and_save
    AlignmentChain.restore = lambda _, state: print(f"restored from {state['pid']}")


globals()[sys.argv[1]]()
sys.exit(mission.mission_nodes())
