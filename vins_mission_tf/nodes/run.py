"""The life of a process, from its parameters to its exit code."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ..errors import InputError
from ..settings import Settings
from . import garbage
from .clock import stop_rclpys_clock
from .loop import Loop
from .parameters import read_settings, show_settings
from .rejoin import CONTACTS_PERIOD_NS, Rejoin
from .sockets import widen_send_buffers

Start = Callable[[Mapping[str, Node], Settings, Loop], object]
"""Connects the nodes, which it is given by name. It may raise InputError."""


class Restart(BaseException):
    """Raised in a job, to start the program again in the same process."""


def run_node(name: str, start: Callable[[Node, Settings, Loop], object]) -> int:
    """The `main` of a program that is one node."""
    return run_nodes(name, [name], lambda nodes, settings, loop: start(nodes[name], settings, loop))


def run_nodes(program: str, names: Sequence[str], start: Start) -> int:
    """The `main` of a program that is several nodes."""
    try:
        _run(names, start)
    except InputError as error:
        print(f"{program}: {error}", file=sys.stderr)
        return 2
    except Restart:
        os.execv(sys.executable, sys.orig_argv)
    return 0


def _run(names: Sequence[str], start: Start) -> None:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    rejoin = Rejoin()
    with rejoin.joining():
        nodes = {
            name: rclpy.create_node(name, automatically_declare_parameters_from_overrides=True)
            for name in names
        }
    loop = Loop(*nodes.values())
    try:
        settings = read_settings(list(nodes.values()))
        for node in nodes.values():
            show_settings(node, settings)
            stop_rclpys_clock(node)
        running = start(nodes, settings, loop)
        widen_send_buffers()
        garbage.take_over()
        loop.every(garbage.PERIOD_NS, garbage.collect_young)
        loop.every(CONTACTS_PERIOD_NS, lambda: rejoin.note_contacts(loop.nodes))
        loop.run()
        del running
    finally:
        loop.destroy_nodes()
        rclpy.shutdown()
        rejoin.leave()
