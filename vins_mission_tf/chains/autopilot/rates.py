"""Asks MAVROS for the messages that we read, whenever they come too slowly."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...ports import Client, Input
from ...samples import SECOND
from ..chain import Chain

WINDOW = 2 * SECOND
# Autopilots round a rate to their loop's, and a window cuts a slow stream's count by one.
ENOUGH = 0.8
# A request that has no effect is repeated ever more rarely, down to once in this many windows.
MAX_WAIT = 32


class Need(NamedTuple):
    """MAVLink ids by autopilot. Until we know which we have, they are tried in this order."""

    ids: Mapping[str, int]
    hertz: float
    least_hertz: float


# Each first id does no harm on the other autopilot. By the topic, under the link's root.
NEEDS = {
    "imu/data": Need({"PX4": 31, "ArduPilot": 30}, 50, 25),
    "imu/data_raw": Need({"ArduPilot": 27, "PX4": 105}, 200, 50),
    "local_position/pose": Need({"": 32}, 30, 10),
    "local_position/odom": Need({"": 32}, 30, 10),
    "imu/static_pressure": Need({"": 29}, 10, 5),
    "global_position/raw/fix": Need({"": 24}, 5, 5),
    "extended_state": Need({"": 245}, 2, 2),
}


class _Stream:
    def __init__(self, port: Input[Any], need: Need) -> None:
        self._port, self._need = port, need
        self._count, self._rates = port.accepted, (0.0, 0.0)
        self._best = 0.0
        """The highest rate that it has kept up. A stall must not make us ask for less."""
        self.start_over()

    def start_over(self) -> None:
        self._goal, self._tries, self._wait, self._arrived = self._need.hertz, 0, 1, False
        self._ids, self._before = list(self._need.ids.values()), 0.0

    def measure(self, seconds: float) -> bool:
        """Whether it had arrived as asked, and has now fallen away, as after a reboot."""
        count = self._port.accepted + self._port.drops.total()
        self._rates, self._count = (self._rates[1], (count - self._count) / seconds), count
        self._best = max(self._best, min(self._rates))
        return self._arrived and max(self._rates) < self._goal / 2

    def request(self, autopilot: str) -> tuple[int, float] | None:
        """The id and the rate to ask for now. Call it once a window."""
        need, rate = self._need, max(self._rates)
        if rate >= ENOUGH * self._goal:
            self._arrived = True
        if self._arrived or self._wait:
            self._wait = max(self._wait - 1, 0)
            return None
        if autopilot in need.ids:
            self._ids = [need.ids[autopilot]]
        elif self._tries and ENOUGH * rate > self._before:
            self._ids = [self._ids[(self._tries - 1) % len(self._ids)]]
        rounds, turn = divmod(self._tries, len(self._ids))
        if rounds and not turn and rate:
            # The link may be full, and it also carries the feed. Silence has other causes.
            self._goal = max(self._goal / 2, need.least_hertz, rate)
        self._tries, self._wait, self._before = self._tries + 1, min(2**rounds, MAX_WAIT), rate
        return self._ids[turn], self._goal if rounds and rate else max(self._goal, self._best)


class Rates:
    def __init__(self, chain: Chain, root: str, autopilot: Callable[[], str]) -> None:
        self._chain, self._root, self._autopilot = chain, root, autopilot
        self._client = chain.add_client(
            Client(f"{root}/set_message_interval", "mavros_msgs/srv/MessageInterval")
        )
        self._streams: list[_Stream] = []
        self._measured: int | None = None

    def start_over(self) -> None:
        for stream in self._streams:
            stream.start_over()

    def tick(self, may_ask: bool, steady: int) -> None:
        if self._measured is None:
            self._measured, self._streams = steady, self._find_streams()
        if (elapsed := steady - self._measured) < WINDOW:
            return
        self._measured = steady
        if [stream for stream in self._streams if stream.measure(elapsed / SECOND)]:
            self.start_over()
        if may_ask and self._client.ready():
            for stream in self._streams:
                if request := stream.request(self._autopilot()):
                    # The rate that arrives tells more than the reply does.
                    fields = {"message_id": request[0], "message_rate": float(request[1])}
                    self._client.call(fields, lambda reply, now: None)

    def _find_streams(self) -> list[_Stream]:
        """Only those that the chain reads."""
        ports = {port.topic: port for port in self._chain.inputs}
        topics = {self._chain.settings.resolve(f"{self._root}/{leaf}"): leaf for leaf in NEEDS}
        return [_Stream(ports[t], NEEDS[leaf]) for t, leaf in topics.items() if t in ports]
