"""What the first messages of a recording tell, before it is played."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

from .. import wire
from ..ports import Input
from ..samples import SECOND, Attitude, Imu, Odometry, nanoseconds
from ..settings import Rig, Settings
from .bags import Recording

FIRST_MESSAGES = 20
# No link delays every message of the autopilot by this much.
MAX_LINK_DELAY_NS = SECOND // 4


def peek(
    recording: Recording,
    topic: str,
    kind: type,
    handle: Callable[[Any, int], None],
    options: Mapping[str, object] | None = None,
    count: int = FIRST_MESSAGES,
) -> Input[Any]:
    """Reads a topic's first messages as `kind`, if its type allows. The result has their counts."""
    port: Input[Any] = Input("", topic, kind, handle, options or {})
    if recording.topics.get(topic) in wire.DECODERS[kind]:
        receive = wire.receiver(port, recording.topics[topic])
        for _, receipt, raw in islice(recording.messages([topic]), count):
            receive(raw, receipt)
    return port


def match_recorder_clock(recording: Recording, settings: Settings) -> None:
    """Corrects a recorder's clock that was off, since it would make every pose look late."""
    if settings.autopilot.stamps == "receipt":
        return

    def least_delay(topic: str, kind: type) -> int | None:
        found: list[int] = []
        peek(recording, settings.resolve(topic), kind, lambda s, now: found.append(now - s.stamp))
        return min(found, default=None)

    autopilot = (
        least_delay(settings.attitude.topic, Attitude),
        least_delay(settings.flight_imu.topic, Imu),
    )
    offset = min((delay for delay in autopilot if delay is not None), key=abs, default=0)
    if abs(offset) <= MAX_LINK_DELAY_NS:
        return
    if (delay := least_delay(settings.vins.topic, Odometry)) is not None:
        age = delay - nanoseconds(Rig.from_settings(settings).time_offset)
        # Otherwise it is the autopilot's clock that is off, and the chains will say so.
        if abs(age - offset) < abs(age):
            recording.correct_clock(offset)
