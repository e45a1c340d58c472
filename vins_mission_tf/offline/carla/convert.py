"""`carla convert`: a recording in another frame, as JSON or as a trajectory."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...geometry import Array, Vector
from ...geometry.carla import SimPose, airsim_to_carla, carla_to_airsim
from ...settings.carla import same_map
from ..files import write_text

MAX_BYTES = 200_000_000  # the file is read into memory whole
MAX_PERIOD = 1000  # s between two frames
# For each key that a frame may lack: the key to compute it from, and how.
DIRECTIONS = {
    "airsim_ned": ("transform", carla_to_airsim),
    "transform": ("airsim_ned", airsim_to_carla),
}


def read_text(source: Path) -> str:
    if source.stat().st_size > MAX_BYTES:
        raise InputError(f"{source}: larger than {MAX_BYTES // 10**6} MB; split it")
    data = source.read_bytes()
    return data.decode(json.detect_encoding(data), "replace")


def check_map(source: Path, recording: dict[str, Any], offset_map: str) -> None:
    """`offset_map` is "" if it is not known."""
    recorded_map = str(recording.get("map") or "")
    if offset_map and recorded_map and not same_map(offset_map, recorded_map):
        raise InputError(
            f"{source}: was recorded on {recorded_map}, but the offset is for {offset_map}; "
            "measure that map's with `carla calibrate`, and pass it with --params"
        )


def complete(source: Path, recording: dict[str, Any], out: Path, offset: Vector) -> dict[str, int]:
    """Gives every frame both poses. Returns how many frames gained each."""
    added = dict.fromkeys(DIRECTIONS, 0)
    for index, frame in enumerate(recording["frames"]):
        for missing, (present, change) in DIRECTIONS.items():
            if frame.get(missing) is None:
                pose = change(_pose(frame[present], f"{source}: frames[{index}].{present}"), offset)
                frame[missing] = {key: round(value, 9) for key, value in pose._asdict().items()}
                added[missing] += 1
    write_text(out, json.dumps(recording) + "\n")
    return added


def trajectory(
    source: Path, recording: dict[str, Any], period: float | None
) -> tuple[Array, Array, str]:
    """The times from zero, the poses, and the axes of those."""
    frames, period = recording["frames"], period or recording.get("delta_time")
    if not (isinstance(period, int | float) and 0 < period <= MAX_PERIOD):
        raise InputError(f"{source}: has no valid delta_time; give the seconds as --period")
    # CarlaAir's own readers prefer airsim_ned, but only transform needs no offset.
    key = "transform" if all(frame.get("transform") for frame in frames) else "airsim_ned"
    poses = [_pose(f.get(key), f"{source}: frames[{n}].{key}") for n, f in enumerate(frames)]
    counts = [frame.get("frame", n) for n, frame in enumerate(frames)]
    whole = all(isinstance(n, int | float) and 0 <= n < 2**53 for n in counts)
    if not (frames and whole and counts == sorted(set(counts))):
        raise InputError(f"{source}: expected frames whose `frame` numbers rise")
    times = np.subtract(counts, counts[0]) * float(period)
    return times, np.array(poses), "carla" if key == "transform" else "airsim"


def parse(source: Path, text: str) -> dict[str, Any]:
    try:
        recording = json.loads(text)
    except ValueError as error:
        raise InputError(f"{source}: not valid JSON: {error}") from None
    except RecursionError:
        raise InputError(f"{source}: nested too deeply") from None
    if not (isinstance(recording, dict) and isinstance(recording.get("frames"), list)):
        raise InputError(f"{source}: not a CarlaAir recording: it has no list of frames")
    for index, frame in enumerate(recording["frames"]):
        if not isinstance(frame, dict) or all(frame.get(key) is None for key in DIRECTIONS):
            raise InputError(f"{source}: frames[{index}]: has neither transform nor airsim_ned")
    return recording


def _pose(fields: object, place: str) -> SimPose:
    if not isinstance(fields, dict):
        raise InputError(f"{place}: expected x, y, z, pitch, yaw and roll")
    values = []
    for key in SimPose._fields:
        value: Any = fields.get(key, SimPose._field_defaults.get(key))
        if type(value) not in (int, float) or not abs(value) < 1e9:
            raise InputError(f"{place}.{key}: expected a number, got {str(value)[:40]!r}")
        values.append(float(value))
    return SimPose(*values)
