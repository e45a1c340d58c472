"""What only MAVROS offers: the autopilot's parameters and rates, and texts to the pilot."""

from functools import partial
from typing import Any

from ...ports import Client, Input
from ...samples import SECOND, Fix
from ..chain import Chain
from ..sensing.sensors import Sensors
from .parameters import NAMES, Audit, audit
from .pilot import Pilot
from .rates import Rates

# MAVROS logs each name that it lacks, so we ask rarely while it stays short of some.
READING_PERIOD, SLOW_READING_PERIOD = 3 * SECOND, 10 * SECOND
# The types in rcl_interfaces/ParameterValue. MAVROS leaves a name that it lacks unset.
_FIELDS = {1: "bool_value", 2: "integer_value", 3: "double_value"}


class Mavros:
    """Nothing here waits for it, and no rate is changed while the aircraft is armed."""

    def __init__(self, chain: Chain, root: str, sensors: Sensors) -> None:
        self._settings, self._sensors = chain.settings, sensors
        self.pilot, self._rates = Pilot(chain, root), None
        if chain.settings.autopilot.request_rates:
            self._rates = Rates(chain, root, lambda: self._autopilot)
        self._client = chain.add_client(
            Client(f"{root}/param/get_parameters", "rcl_interfaces/srv/GetParameters")
        )
        if chain.settings.autopilot.feed == "mavros":
            topic = f"{root}/global_position/raw/fix"
            chain.add_input(Input("GNSS", topic, Fix, self._on_fix, urgent=False, optional=True))
        self._next_reading, self._has_fix = 0, False
        self._values: dict[str, float] = {}
        self._names, self._autopilot = NAMES, ""
        self._boot: tuple[bool, int] | None = None

    def _on_fix(self, fix: Fix, now: int) -> None:
        self._has_fix |= fix.place is not None

    def tick(self, now: int) -> None:
        arming = self._sensors.arming
        armed = arming.armed(now)
        connected = armed is not None or not arming.expected
        if self._boot != (boot := (connected, self._sensors.reboots)):
            self._boot, self._names, self._values, self._has_fix = boot, NAMES, {}, False
            if self._rates:
                self._rates.start_over()
        steady, settable = self._sensors.clock.steady(now), connected and not armed
        if self._rates:
            self._rates.tick(settable, steady)
        # Without a feed, they serve only to tell which autopilot this is.
        watched = settable and self._settings.autopilot.feed != "none"
        wanted = watched or (connected and not self._values)
        if wanted and steady >= self._next_reading and self._client.ready():
            self._next_reading = steady + READING_PERIOD
            self._client.call({"names": self._names}, partial(self._on_values, self._names))

    def _on_values(self, names: list[str], reply: Any, now: int) -> None:
        """MAVROS answers from its own copy, which it takes some seconds to fetch."""
        if reply is None:
            return
        pairs = zip(names, reply.values, strict=False)
        values = {n: float(getattr(v, _FIELDS[v.type])) for n, v in pairs if v.type in _FIELDS}
        settled, self._values = values.keys() == self._values.keys(), values
        found = self.audit(None)
        self._autopilot = found.autopilot
        self._names = list(values) if settled and found.complete else NAMES
        if settled and not found.complete:
            self._next_reading += SLOW_READING_PERIOD - READING_PERIOD

    def audit(self, latency: float | None) -> Audit:
        return audit(self._values, self._settings, latency, self._has_fix)
