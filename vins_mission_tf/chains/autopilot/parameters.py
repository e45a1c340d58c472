"""The autopilot's parameters that the feed depends on, and what they must be."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ...settings import Settings
from .following import MAX_LAG

# EKF2 fuses a pose that is up to this much older than EKF2_DELAY_MAX.
_EKF2_GRACE_MS = 100
# Set-points pause for about this long when our node is restarted.
_RESTART_S = 3


class Rule(NamedTuple):
    """`names` are the newest first. Not every version of the autopilot has an `optional` one."""

    names: tuple[str, ...]
    wanted: str
    holds: Callable[[float], bool]
    optional: bool = False


class Audit(NamedTuple):
    """`autopilot` is "PX4", "ArduPilot", or "" if no name is known. `wrong` is advice by name."""

    autopilot: str
    wrong: dict[str, str]
    unread: list[str]

    @property
    def complete(self) -> bool:
        return bool(self.autopilot) and not self.unread


def _one_of(names: str, *right: float, optional: bool = False) -> Rule:
    wanted = " or ".join(map(str, right))
    return Rule(tuple(names.split()), wanted, lambda value: value in right, optional)


def _bits(name: str, wanted: str, on: int, off: int = 0) -> Rule:
    return Rule((name,), wanted, lambda value: int(value) & (on | off) == on)


def _at_least(name: str, least: float, optional: bool = False) -> Rule:
    return Rule((name,), f"at least {least:g}", lambda value: value >= least, optional)


def _px4(old: bool, max_age: float | None) -> list[Rule]:
    """Up to 1.13, one mask chose every source."""
    fusion = [_bits("EKF2_EV_CTRL", "11 or 15", 0b1011), _one_of("EKF2_GPS_CTRL", 0)]
    horizon_ms = round(max_age * 1000) - _EKF2_GRACE_MS if max_age else 0
    return [
        *([_bits("EKF2_AID_MASK", "24", 0b11000, off=0b1000001)] if old else fusion),
        _one_of("EKF2_HGT_REF EKF2_HGT_MODE", 3),
        *(_one_of(f"EKF2_EV_{name}", 0) for name in ("DELAY", "POS_X", "POS_Y", "POS_Z")),
        _one_of("EKF2_EV_QMIN", 0, optional=True),
        _at_least("EKF2_DELAY_MAX", horizon_ms, optional=True),
        _at_least("COM_OF_LOSS_T", _RESTART_S),
    ]


def _ardupilot(latency: float | None, has_gnss: bool) -> list[Rule]:
    delay = Rule(
        ("VISO_DELAY_MS",),
        f"{(latency or 0) * 1000:.0f}",
        lambda value: latency is None or abs(value / 1000 - latency) <= MAX_LAG,
    )
    return [
        _one_of("VISO_TYPE", 1),
        delay,
        *(_one_of(f"VISO_POS_{axis}", 0) for axis in "XYZ"),
        *(_one_of(f"EK3_SRC1_{name}", 6) for name in ("POSXY", "POSZ", "YAW")),
        *(_one_of(f"EK3_SRC1_{name}", 6, 0) for name in ("VELXY", "VELZ")),
        *([] if has_gnss else [_one_of("GPS1_TYPE GPS_TYPE", 0)]),
        _one_of("VISO_SCALE", 1, optional=True),
        _one_of("AHRS_EKF_TYPE", 3, optional=True),
        Rule(("VISO_QUAL_MIN",), "0", lambda value: value <= 0, optional=True),
    ]


NAMES = sorted(
    {
        name
        for rule in (*_px4(True, None), *_px4(False, None), *_ardupilot(None, False))
        for name in rule.names
    }
)


def audit(
    values: Mapping[str, float],
    settings: Settings,
    latency: float | None = None,
    has_gnss: bool = False,
) -> Audit:
    """Judges an autopilot that is to fly on the feed.

    `latency` is the poses' age in seconds as they are fed. ArduPilot may keep a working receiver.
    """
    old_px4 = "EKF2_AID_MASK" in values and "EKF2_EV_CTRL" not in values
    tables = {
        "PX4": _px4(old_px4, settings.autopilot.max_age),
        "ArduPilot": _ardupilot(latency, has_gnss),
    }
    for autopilot, rules in tables.items():
        found = [(rule, next((n for n in rule.names if n in values), "")) for rule in rules]
        if any(name for _, name in found):
            wrong = {
                name: f"{name} is {values[name]:g}; set it to {rule.wanted}"
                for rule, name in found
                if name and not rule.holds(values[name])
            }
            unread = [rule.names[0] for rule, name in found if not (name or rule.optional)]
            return Audit(autopilot, wrong, unread)
    return Audit("", {}, [])
