"""`static_tf_node`: frames that never change."""

from rclpy.node import Node

from ..chains.static_frames import carla_frames, mount_frames, static_tf_output
from ..samples import Transforms
from ..settings import Settings
from .loop import Loop
from .publisher import Publishers
from .run import run_node


def broadcast(node: Node, settings: Settings, loop: Loop) -> None:
    carla = settings.tf.static == "carla"
    frames = carla_frames(settings) if carla else mount_frames(settings)
    if carla:
        node.get_logger().info(settings.carla.describe())
    output = static_tf_output()
    Publishers(loop).advertise(node, output)
    output.send(Transforms.of(node.get_clock().now().nanoseconds, frames))


def main() -> int:
    return run_node("static_tf_node", broadcast)
