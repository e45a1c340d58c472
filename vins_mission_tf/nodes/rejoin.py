"""Gets a process that was killed back in touch with its DDS peers at once.

Fast DDS has two ways to lose up to 3 s here:

- Peers go on writing to a killed process's shared memory until a watchdog notices. A new process
  gets the lowest free port, which is often the killed one's, and hears nothing for that long.
  So a placeholder holds that port while ours is chosen.
- A process announces itself just before it starts to listen. If a peer's answer comes in between,
  the next one is the peer's periodic announcement. So we join again if a peer does not show up.
"""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

import rclpy
from rclpy.node import Node

from ..samples import SECOND
from .private_file import PrivateFile
from .sockets import own_udp_ports

CONTACTS_PERIOD_NS = SECOND
PEER_TIMEOUT_S = 0.15  # a peer whose answer arrived shows up in about 0.1 s
POLL_PERIOD_S = 0.005
RETRIES = 4  # on a busy computer, one attempt in three can fail


class _Contacts(NamedTuple):
    ports: list[int]
    inputs: list[str]
    """The topics on which other processes published."""
    outputs: list[str]
    """The topics to which they subscribed."""


class Rejoin:
    def __init__(self) -> None:
        self._file = PrivateFile("contacts", os.environ.get("ROS_DOMAIN_ID"), sys.argv)
        self._ports: list[int] = []
        self._noted: _Contacts | None = None

    @contextmanager
    def joining(self) -> Iterator[None]:
        """Create the process's nodes inside this."""
        with ExitStack() as stack:
            if killed := self._contacts_of_killed_process():
                placeholder = stack.enter_context(ExitStack())
                placeholder.enter_context(_bare_node(placeholder.enter_context(_new_context())))
                if set(killed.ports).isdisjoint(own_udp_ports()):
                    placeholder.close()
                # The nodes of a context share one DDS participant, which ends with the last one.
                for _ in range(RETRIES):
                    attempt = stack.enter_context(ExitStack())
                    if _finds_peers(attempt.enter_context(_bare_node(None)), killed):
                        break
                    attempt.close()
            yield
        self._ports = sorted(own_udp_ports())
        self.note_contacts([])

    def note_contacts(self, nodes: Iterable[Node]) -> None:
        inputs, outputs = set(), set()
        for node in nodes:
            inputs |= {each.topic_name for each in node.subscriptions}
            outputs |= {
                each.topic_name for each in node.publishers if each.get_subscription_count()
            }
        contacts = _Contacts(self._ports, sorted(inputs - outputs), sorted(outputs - inputs))
        if contacts != self._noted:
            self._noted = contacts
            with suppress(OSError):
                self._file.write(contacts._asdict())

    def leave(self) -> None:
        """After an orderly shutdown, the next start needs no help."""
        with suppress(OSError):
            self._file.remove()

    def _contacts_of_killed_process(self) -> _Contacts | None:
        with suppress(OSError, ValueError, TypeError):
            if saved := self._file.read():
                return _Contacts(**saved)
        return None


def _finds_peers(node: Node, contacts: _Contacts) -> bool:
    give_up = time.monotonic() + PEER_TIMEOUT_S
    while not (
        all(map(node.count_publishers, contacts.inputs))
        and all(map(node.count_subscribers, contacts.outputs))
    ):
        if time.monotonic() > give_up:
            return False
        time.sleep(POLL_PERIOD_S)
    return True


@contextmanager
def _new_context() -> Iterator[rclpy.Context]:
    context = rclpy.Context()
    context.init(args=[], initialize_logging=False)
    try:
        yield context
    finally:
        context.shutdown()


@contextmanager
def _bare_node(context: rclpy.Context | None) -> Iterator[Node]:
    node = rclpy.create_node(
        "_rejoin",
        context=context,
        use_global_arguments=False,
        enable_rosout=False,
        start_parameter_services=False,
    )
    try:
        yield node
    finally:
        node.destroy_node()
