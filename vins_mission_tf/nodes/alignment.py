"""`alignment_node`."""

from ..chains.alignment import AlignmentChain
from .host import Host, run_node


def main() -> int:
    return run_node(
        "alignment_node", lambda node, settings, loop: Host(node, AlignmentChain(settings), loop)
    )
