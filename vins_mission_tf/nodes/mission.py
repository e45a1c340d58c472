"""The aircraft's programs. `mission_nodes` runs all of its nodes but the cloud's in one process."""

import os
from collections.abc import Callable, Mapping, Sequence

from rclpy.node import Node

from ..chains.aircraft import mission_chains
from ..chains.alignment import AlignmentChain
from ..chains.chain import Chain
from ..chains.cloud import CloudChain
from ..chains.imu import ImuChain
from ..settings import Settings
from .host import Host
from .loop import Loop
from .notices import Notices
from .run import run_node, run_nodes
from .sole_publisher import SolePublisher
from .static_tf import broadcast

ALIGNMENT, IMU, STATIC_TF = "alignment_node", "imu_node", "static_tf_node"
CLOUD_NICENESS = 5  # on a busy computer, the pose goes first


def alignment_node() -> int:
    return run_node(
        ALIGNMENT, lambda node, settings, loop: _host([AlignmentChain(settings)], [node], loop)
    )


def imu_node() -> int:
    return run_node(IMU, lambda node, settings, loop: _host([ImuChain(settings)], [node], loop))


def cloud_node() -> int:
    os.nice(CLOUD_NICENESS)
    return run_node(
        "cloud_node", lambda node, settings, loop: _host([CloudChain(settings)], [node], loop)
    )


def mission_nodes() -> int:
    return run_nodes("mission_nodes", [ALIGNMENT, IMU, STATIC_TF], _start_all)


def _start_all(nodes: Mapping[str, Node], settings: Settings, loop: Loop) -> None:
    chains = mission_chains(settings)
    for unused in {ALIGNMENT, IMU} - {chain.name for chain in chains}:
        loop.destroy_node(nodes[unused])
    hosts = [nodes[chain.name] for chain in chains]
    _host(chains, hosts, loop, also=lambda: broadcast(nodes[STATIC_TF], settings, loop))


def _host(
    chains: Sequence[Chain],
    nodes: Sequence[Node],
    loop: Loop,
    also: Callable[[], None] = lambda: None,
) -> None:
    """With an alignment chain, nothing starts while another process publishes the pose."""

    def start() -> Notices:
        host = Host(dict(zip(chains, nodes, strict=True)), loop)
        also()
        return host.notices

    if not chains:
        also()
    elif chains[0].name == ALIGNMENT:
        SolePublisher(nodes[0], loop, start)
    else:
        start()
