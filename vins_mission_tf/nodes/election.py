"""Decides which of several alignment nodes on the same topics may publish: the one that was first.

Each node sends a `Heartbeat`. The ROS graph would not do, because it goes on listing a killed node.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from ..samples import SECOND

HEARTBEAT_PERIOD_NS = SECOND // 2
LISTEN_NS = SECOND // 2  # time for DDS to find a node on another computer
# Longer than a respawn takes, so that a node which crashes keeps its place.
GONE_AFTER_NS = 5 * SECOND
AGE_TOLERANCE_NS = SECOND // 2  # more than a heartbeat spends on its way


class Heartbeat(NamedTuple):
    name: str
    """The node, its process and its computer. No two are the same."""
    active_ns: int | None
    """How long it has been the one that publishes. None if it is not."""


class Role(Enum):
    LISTENING = auto()
    STANDBY = auto()
    ACTIVE = auto()
    DISPLACED = auto()
    """It was active, and then found an earlier node."""


class Election:
    """Times are nanoseconds of the steady clock."""

    def __init__(
        self, name: str, now: int, take_lock: Callable[[], bool], active_since: int | None = None
    ) -> None:
        """`take_lock` succeeds for one process on a computer. A respawn gives `active_since`."""
        self._name, self._take_lock = name, take_lock
        self._listen_until = now + LISTEN_NS if active_since is None else now
        self._inherited = active_since
        self._heard: dict[str, tuple[int, Heartbeat]] = {}
        self.role = Role.LISTENING
        self.active_since: int | None = None

    def heartbeat(self, now: int) -> Heartbeat:
        return Heartbeat(self._name, None if self.active_since is None else now - self.active_since)

    def hear(self, other: Heartbeat, now: int) -> None:
        if other.name == self._name:
            return
        self._heard[other.name] = now, other
        if self.active_since is not None and other.active_ns is not None:
            lead_ns = now - self.active_since - other.active_ns
            # In a near tie the names decide. The two limits overlap, so never do both stay.
            needed_ns = -AGE_TOLERANCE_NS if self._name < other.name else 2 * AGE_TOLERANCE_NS
            if lead_ns < needed_ns:
                self.role, self.active_since = Role.DISPLACED, None

    def others(self) -> list[Heartbeat]:
        return [heartbeat for _, heartbeat in self._heard.values()]

    def update(self, now: int) -> None:
        self._heard = {
            name: entry for name, entry in self._heard.items() if now - entry[0] < GONE_AFTER_NS
        }
        if self.role in (Role.ACTIVE, Role.DISPLACED) or now < self._listen_until:
            return
        if all(other.active_ns is None for other in self.others()) and self._take_lock():
            self.role = Role.ACTIVE
            self.active_since = now if self._inherited is None else self._inherited
        else:
            self.role, self._inherited = Role.STANDBY, None
