"""What counts as a press, and which button calls which service."""

from typing import NamedTuple

from ...samples import SECOND
from ..chain import Chain, Service

# The grip runs from 0 to 1. Two thresholds keep a half-pressed grip from chattering.
PRESSED, RELEASED = 0.5, 0.4
ACTIONS = ("home", "recentre", "floor", "start_episode", "keep_episode", "discard_episode")
HOME_HOLD_NS = SECOND  # home moves the arm by itself, so a brush of the thumb must not start it


class Button:
    """`since` is when the press began, or 0. Once blocked, it must be seen released."""

    def __init__(self, blocked: bool = False) -> None:
        self.since, self._blocked = 0, blocked

    def update(self, value: float, now: int) -> None:
        if value <= RELEASED:
            self.since, self._blocked = 0, False
        elif value > PRESSED and not (self.since or self._blocked):
            self.since = now

    def block(self) -> None:
        self.since, self._blocked = 0, True


class Binding(NamedTuple):
    action: str
    service: Service
    button: Button

    def update(self, value: float, now: int) -> str:
        """Calls the service once for each press. Returns its refusal, or ""."""
        self.button.update(value, now)
        hold_ns = HOME_HOLD_NS if self.action == "home" else 0
        if not self.button.since or now - self.button.since < hold_ns:
            return ""
        self.button.block()
        done, text = self.service(now)
        return "" if done else f"{self.action}: {text.removeprefix('refused: ')}"


def bindings(chain: Chain, side: str) -> dict[str, Binding]:
    """One controller's, by the field of `Buttons`."""
    found: dict[str, Binding] = {}
    for action in ACTIONS:
        its_side, _, name = getattr(chain.settings.pico, f"{action}_button").partition("_")
        if its_side != side:
            continue
        if not (service := chain.services.get(f"pico/{action}")):
            raise chain.settings.error(f"pico.{action}_button", "needs pico.clutch: true")
        if name in found:
            raise chain.settings.error(f"pico.{action}_button", f"is {found[name].action}'s too")
        found[name] = Binding(action, service, Button(blocked=True))
    return found
