"""`alignment_node`."""

from ..chains.alignment import AlignmentChain
from .host import Host
from .run import run_node


def main() -> int:
    return run_node(
        "alignment_node", lambda node, settings, loop: Host(node, AlignmentChain(settings), loop)
    )
