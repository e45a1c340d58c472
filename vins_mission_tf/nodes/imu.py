"""`imu_node`."""

from ..chains.imu import ImuChain
from .host import Host
from .run import run_node


def main() -> int:
    return run_node("imu_node", lambda node, settings, loop: Host(node, ImuChain(settings), loop))
