"""The Pico chain's sources that are not topics: the vendor's SDK, and the headset app's log."""

import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry import Array
from ..samples import SECOND
from ..vr_samples import SIDES, TRACKER, Buttons, VrPacket
from ..wire.pico_log import read_log

FACE_BUTTONS = {"left": ("X", "Y"), "right": ("A", "B")}
MAX_LOG_PAUSE_NS = 5 * SECOND  # a longer pause in a log is shortened to this
LOOP_PAUSE_NS = SECOND // 2  # reads as a stall, so that the return to the start is not a jump


class Sdk:
    """`xrobotoolkit_sdk` keeps only the last value of everything, and has to be polled."""

    def __init__(self) -> None:
        try:
            self._sdk: Any = import_module("xrobotoolkit_sdk")
        except ImportError as error:
            raise InputError(
                f"pico.sdk: {error}; see docs/install.md for xrobotoolkit-sdk"
            ) from None
        self._sdk.init()
        self._clock = 0

    def close(self) -> None:
        self._sdk.close()

    def poll(self) -> VrPacket | None:
        """The newest packet. None if it is not new, or if the next one arrived during the read."""
        clock = self._sdk.get_time_stamp_ns()
        if clock == self._clock:
            return None
        packet = VrPacket(clock, self._poses(), {side: self._buttons(side) for side in SIDES})
        if self._sdk.get_time_stamp_ns() != clock:
            return None
        self._clock = clock
        return packet

    def _get(self, name: str) -> Any:
        return getattr(self._sdk, f"get_{name}")()

    def _poses(self) -> dict[str, Array | None]:
        read = {"head": self._get("headset_pose")}
        for side in SIDES:
            read[f"{side}_controller"] = self._get(f"{side}_controller_pose")
            read[f"{side}_hand"] = self._get(f"{side}_hand_tracking_state")
        if self._sdk.is_body_data_available():
            read["body"] = self._get("body_joints_pose")
        if self._sdk.num_motion_data_available():
            names = [TRACKER + serial for serial in self._get("motion_tracker_serial_numbers")]
            read.update(zip(names, self._get("motion_tracker_pose"), strict=False))
        arrays = {name: np.array(rows, dtype=float).reshape(-1, 7) for name, rows in read.items()}
        # A stream that was never switched on reads as zeros.
        return {
            name: None if name.endswith("_hand") and not self._get(f"{name}_is_active") else rows
            for name, rows in arrays.items()
            if rows.any()
        }

    def _buttons(self, side: str) -> Buttons:
        x, y = self._get(f"{side}_axis")
        primary, secondary = FACE_BUTTONS[side]
        names = [f"{side}_trigger", f"{side}_grip", f"{primary}_button", f"{secondary}_button"]
        names += [f"{side}_menu_button", f"{side}_axis_click"]
        return Buttons(x, y, *map(self._get, names))


def play_log(path: Path, receive: Callable[[bytes], None]) -> Iterator[None]:
    """Plays the log at its own pace, over and over. Yields whenever it is too early to go on."""
    while True:
        due, last = time.monotonic_ns() + LOOP_PAUSE_NS, 0
        for clock, line in read_log(path):
            due += min(max(clock - (last or clock), 0), MAX_LOG_PAUSE_NS)
            last = clock
            while time.monotonic_ns() < due:
                yield
            receive(line)
