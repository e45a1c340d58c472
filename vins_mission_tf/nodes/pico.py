"""`pico_node`."""

import time
from contextlib import ExitStack, closing
from functools import partial

from rclpy.node import Node

from .. import wire
from ..chains.pico import PicoChain
from ..samples import SECOND
from ..settings import Settings
from ..wire.pico_log import LOG_TYPE
from .host import Host
from .loop import Loop
from .pico_sources import Sdk, play_log
from .run import run_node

POLL_PERIOD_NS = SECOND // 250  # well above the 90 Hz of a headset, so that no packet is missed


def _start(stack: ExitStack, node: Node, settings: Settings, loop: Loop) -> Host:
    # Under sim time, a topic may come from a bag that is played at any rate.
    real_time = (
        settings.pico.sdk or settings.pico.log or not node.get_parameter("use_sim_time").value
    )
    chain = PicoChain(settings, time.monotonic_ns if real_time else None)
    host = Host({chain: node}, loop, fed_directly=[chain.direct])
    if settings.pico.sdk:
        sdk = stack.enter_context(closing(Sdk()))

        def poll() -> None:
            if packet := sdk.poll():
                chain.direct.deliver(packet, host.now())

        loop.every(POLL_PERIOD_NS, poll)
    elif settings.pico.log:
        receive = wire.receiver(chain.direct, LOG_TYPE)
        steps = play_log(settings.pico.log, lambda line: receive(line, host.now()))
        loop.every(POLL_PERIOD_NS, steps.__next__)
    return host


def main() -> int:
    with ExitStack() as stack:
        return run_node("pico_node", partial(_start, stack))
