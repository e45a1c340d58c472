"""`static_tf_node`: frames that never change, so the stock broadcaster serves."""

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from tf2_msgs.msg import TFMessage
from tf2_ros import StaticTransformBroadcaster

from ..chains.static_frames import carla_frames, mount_frames
from ..samples import Transforms
from ..settings import Settings
from ..wire import encode
from .loop import Loop
from .run import run_node


def _broadcast(node: Node, settings: Settings, _: Loop) -> object:
    carla = settings.tf.static == "carla"
    fixed = carla_frames(settings) if carla else mount_frames(settings)
    if carla:
        node.get_logger().info(settings.carla.describe())
    frames = Transforms.of(node.get_clock().now().nanoseconds, fixed)
    message = deserialize_message(encode.transforms()(frames), TFMessage)
    broadcaster = StaticTransformBroadcaster(node)
    broadcaster.sendTransform(message.transforms)
    return broadcaster


def main() -> int:
    return run_node("static_tf_node", _broadcast)
