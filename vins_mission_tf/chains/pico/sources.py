"""The inputs that carry VR packets. Each sorts its packets into repeated, late and good."""

from collections.abc import Callable

from ...ports import Input
from ...samples import nanoseconds
from ...settings.pico import Pico
from ...vr_samples import JOINTS, SIDES, SINGLE, VrPacket
from .delay import Delay


class Source:
    """`key` is its parameter, and `device` is what its messages hold, if they do not say so.

    `handle` takes a packet, its receipt time, and whether it is late.
    """

    def __init__(
        self,
        pico: Pico,
        key: str,
        topic: str,
        device: str | None,
        handle: Callable[[VrPacket, int, bool], None],
        steady_clock: Callable[[], int] | None,
    ) -> None:
        self.port = Input(f"pico.{key}", topic, VrPacket, self._handle, {"device": device})
        self.delay = Delay(nanoseconds(pico.max_delay))
        self._shared_clock = pico.shared_clock
        self._pass_on, self._steady_clock = handle, steady_clock
        self._last_clock = 0

    def _handle(self, packet: VrPacket, now: int) -> None:
        if packet.clock and packet.clock == self._last_clock:
            self.port.reject("the headset's clock has stalled")
            return
        self._last_clock = packet.clock
        if packet.stamp:
            self.delay.update(packet.stamp, now, self._shared_clock)
        elif packet.clock:
            received = self._steady_clock() if self._steady_clock else now
            self.delay.update(packet.clock, received, shared_clock=False)
        late = bool(packet.clock and self.delay.late)
        if late and packet.buttons and not packet.poses:
            self.port.reject("the buttons are late")
        self._pass_on(packet, now, late)


def topic_sources(pico: Pico) -> list[tuple[str, str, str | None]]:
    """The key, topic and device of each source that is a topic."""
    devices: dict[str, str | None] = {"xr_topic": None}
    devices |= {f"{side}_joy_topic": side for side in SIDES}
    devices |= {f"{name}_topic": name for name in (*SINGLE, *JOINTS, "trackers")}
    return [(key, getattr(pico, key), device) for key, device in devices.items()]
