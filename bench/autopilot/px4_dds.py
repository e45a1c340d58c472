"""PX4's own uXRCE-DDS link, through a real agent. It needs px4_msgs.

PX4's time sync goes by the agent's clock, which is the computer's. So a flight either keeps real
time, or turns the sync off and gives ROS the time since boot, as PX4's manual does for Gazebo.
"""

from pathlib import PurePosixPath

from frames import swap_attitude, swap_world
from processes import start
from ros import BEST_EFFORT, BOOT

AGENT_PORT = 8888  # and up, one for each aircraft
CONNECTING_S = 10


def start_agent(flight):
    start([flight.agent, "udp4", "-p", AGENT_PORT + flight.number], "agent.log")


def namespace(flight):
    return f"px4_{flight.number}" if flight.number else ""


def topic(flight, leaf):
    return str(PurePosixPath("/", namespace(flight), "fmu", leaf))


def watch_feed(ros, flight, on_pose):
    """`on_pose` takes the time, and the position and attitude as ENU and FLU."""
    from px4_msgs.msg import VehicleOdometry

    def convert(message):
        p, R = swap_world(message.position.tolist()), swap_attitude(message.q.tolist())
        on_pose(message.timestamp_sample - BOOT, p, R)

    ros.subscribe(
        VehicleOdometry, topic(flight, "in/vehicle_visual_odometry"), convert, BEST_EFFORT
    )
