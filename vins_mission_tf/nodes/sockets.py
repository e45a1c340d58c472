"""Keeps a ground station that has gone out of range from blocking the aircraft's own output.

While Linux waits for a silent host to answer ARP, it queues up to `unres_qlen_bytes` of packets
and charges them to the sending socket. By default that is the whole send buffer, so DDS's next
send blocks for seconds. With a larger buffer, the queue drops its oldest packet instead. Each DDS
has its own way to set the size, and users' own profiles would replace ours, so we set it directly.
"""

import socket
from pathlib import Path

# The kernel gives at most twice `net.core.wmem_max`: by default, room for one silent host.
SEND_BUFFER = 4_000_000


def widen_send_buffers() -> None:
    for descriptor in Path("/proc/self/fd").glob("*"):
        if not descriptor.is_socket():
            continue
        with socket.fromfd(int(descriptor.name), socket.AF_INET, socket.SOCK_DGRAM) as copy:
            if copy.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF) < SEND_BUFFER:
                copy.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER)
