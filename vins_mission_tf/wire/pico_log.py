"""Reads the headset app's log (one JSON object per line) and recordings polled from its SDK."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, MessageError
from ..geometry import Array
from ..vr_samples import JOINTS, SIDES, TRACKER, Buttons, VrPacket

LOG_TYPE = "a headset log"
MAX_LINE = 200_000  # characters: over ten times a packet with the body and both hands
MAX_RECORDING_BYTES = 200_000_000  # an SDK recording is one JSON object, read into memory whole
MAX_CLOCK_NS = 2**31 * 10**9  # the latest time that a ROS stamp can hold
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def _rows(texts: list[str]) -> Array:
    rows = [text.split(",") for text in texts]
    if any(len(row) != 7 for row in rows):
        raise MessageError("a pose is not 7 numbers; does the headset write decimal commas?")
    return np.array(rows, dtype=float)


def _joints(device: str, joints: list[dict[str, Any]]) -> Array:
    if len(joints) != len(JOINTS[device]):
        raise MessageError("expected 24 joints for the body and 26 for a hand")
    return _rows([joint["p"] for joint in joints])


def _packet(frame: dict[str, Any]) -> VrPacket:
    poses: dict[str, Array | None] = {}
    buttons = {}
    if head := frame.get("Head"):
        poses["head"] = _rows([head["pose"]])
    for side in SIDES:
        if controller := frame.get("Controller", {}).get(side):
            poses[f"{side}_controller"] = _rows([controller["pose"]])
            axes = [float(controller.get(key, 0)) for key in ("axisX", "axisY", "trigger", "grip")]
            keys = ("primaryButton", "secondaryButton", "menuButton", "axisClick")
            pressed = [controller.get(key) is True for key in keys]
            buttons[side] = Buttons._make([*axes, *pressed]).checked()
        if hand := frame.get("Hand", {}).get(f"{side}Hand"):
            name, active = f"{side}_hand", hand.get("isActive")
            poses[name] = _joints(name, hand["HandJointLocations"]) if active else None
    if joints := frame.get("Body", {}).get("joints"):
        poses["body"] = _joints("body", joints)
    if motion := frame.get("Motion"):
        # The list never shrinks when a tracker disconnects; only `len` does.
        for tracker in motion.get("joints", [])[: motion.get("len")]:
            poses[f"{TRACKER}{tracker['sn']}"] = _rows([tracker["p"]])
    return VrPacket(int(frame["timeStampNs"]), poses, buttons)


def log_packet(raw: bytes, device: str = "") -> VrPacket:
    try:
        return _packet(json.loads(raw))
    except MessageError:
        raise
    except _MALFORMED:
        raise MessageError("not a tracking packet") from None


def read_log(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each line with its time. A line without one is passed on, to be counted as bad."""
    clock = 0
    try:
        for line in _lines(path):
            try:
                frame = json.loads(line)
                if "notice" in frame:
                    continue
                if 0 < (time := int(frame["timeStampNs"])) < MAX_CLOCK_NS:
                    clock = time
            except _MALFORMED:
                pass
            if clock:
                yield clock, line.encode()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not clock:
        raise InputError(f"{path}: not a Pico log in UTF-8: no line holds a timeStampNs")


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        polled = '"frames"' in file.read(4096)
        file.seek(0)
        if polled:
            yield from _polled_lines(path, file.read(MAX_RECORDING_BYTES + 1))
            return
        while line := file.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise InputError(f"{path}: not a Pico log: a line is over {MAX_LINE} characters")
            if line.strip():
                yield line


def _polled_lines(path: Path, text: str) -> Iterator[str]:
    """The head and trackers of an SDK recording, as the app would have logged them."""

    def pose(device: dict[str, Any]) -> str:
        return ",".join(map(str, device["pose"]["position"] + device["pose"]["rotation"]))

    if len(text) > MAX_RECORDING_BYTES:
        raise InputError(f"{path}: larger than {MAX_RECORDING_BYTES // 10**6} MB; split it")
    try:
        for frame in json.loads(text)["frames"]:
            line = {"timeStampNs": frame["timestamp_ns"]}
            if frame.get("head"):
                line["Head"] = {"pose": pose(frame["head"])}
            trackers = (frame.get("motion_trackers") or {}).get("trackers", [])
            line["Motion"] = {"joints": [{"sn": t["serial"], "p": pose(t)} for t in trackers]}
            yield json.dumps(line)
    except _MALFORMED as error:
        raise InputError(f"{path}: not a recording of Pico's SDK: {error!r}") from None
