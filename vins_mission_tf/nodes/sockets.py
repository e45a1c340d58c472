"""The sockets that DDS has opened in this process."""

import socket
from collections.abc import Iterator
from pathlib import Path

# Bytes. The kernel gives at most twice `net.core.wmem_max`: by default, room for one silent host.
SEND_BUFFER = 4_000_000


def widen_send_buffers() -> None:
    """Keeps a ground station that has gone out of range from blocking the aircraft's own output.

    While Linux waits for a silent host to answer ARP, it queues up to `unres_qlen_bytes` of packets
    and charges them to the sending socket. By default that is the whole send buffer, so DDS's next
    send blocks for seconds. With a larger buffer, the queue drops its oldest packet instead. Each
    DDS has its own way to set the size, and users' profiles would replace ours, so we set it here.
    """
    for each in _udp_sockets():
        if each.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF) < SEND_BUFFER:
            each.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER)


def own_udp_ports() -> set[int]:
    """Without the multicast ports, which all processes share."""
    return {
        each.getsockname()[1]
        for each in _udp_sockets()
        if not each.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)
    } - {0}


def _udp_sockets() -> Iterator[socket.socket]:
    for descriptor in list(Path("/proc/self/fd").iterdir()):
        if descriptor.is_socket():
            with socket.fromfd(int(descriptor.name), socket.AF_INET, socket.SOCK_DGRAM) as copy:
                if copy.getsockopt(socket.SOL_SOCKET, socket.SO_PROTOCOL) == socket.IPPROTO_UDP:
                    yield copy
