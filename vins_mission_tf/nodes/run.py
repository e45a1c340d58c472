"""A node's life, from its parameters to its exit code."""

import sys
from collections.abc import Callable

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ..errors import InputError
from ..settings import Settings
from . import garbage
from .clock import stop_rclpys_clock
from .loop import Loop
from .parameters import declare_settings
from .sockets import widen_send_buffers


def run_node(name: str, start: Callable[[Node, Settings, Loop], object]) -> int:
    """A node's `main`. `start` wires the node up, and may raise InputError."""
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(name, automatically_declare_parameters_from_overrides=True)
    try:
        loop = Loop(node)
        settings = declare_settings(node)
        stop_rclpys_clock(node)
        running = start(node, settings, loop)
        widen_send_buffers()
        garbage.take_over()
        loop.every(garbage.PERIOD, garbage.collect_young)
        loop.run()
        del running
    except InputError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2
    finally:
        node.destroy_node()
        rclpy.shutdown()
    return 0
