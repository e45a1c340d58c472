"""`carla convert`: gives every frame of a recording both `transform` and `airsim_ned`."""

import json
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...geometry import Vector
from ...geometry.carla import SimPose, airsim_to_carla, carla_to_airsim
from ...settings.carla import same_map
from ..files import write_text

MAX_BYTES = 200_000_000  # the file is read into memory whole
# For each key that a frame may lack: the key to compute it from, and how.
DIRECTIONS = {
    "airsim_ned": ("transform", carla_to_airsim),
    "transform": ("airsim_ned", airsim_to_carla),
}


def convert(source: Path, out: Path, offset: Vector, offset_map: str) -> dict[str, int]:
    """Returns how many frames gained each key. `offset_map` is "" if it is not known."""
    recording = _read(source)
    recorded_map = str(recording.get("map") or "")
    if offset_map and recorded_map and not same_map(offset_map, recorded_map):
        raise InputError(
            f"{source}: was recorded on {recorded_map}, but the offset is for {offset_map}; "
            "measure that map's with `carla calibrate`, and pass it with --params"
        )
    added = dict.fromkeys(DIRECTIONS, 0)
    for index, frame in enumerate(recording["frames"]):
        if not isinstance(frame, dict) or all(frame.get(key) is None for key in DIRECTIONS):
            raise InputError(f"{source}: frames[{index}]: has neither transform nor airsim_ned")
        for missing, (present, change) in DIRECTIONS.items():
            if frame.get(missing) is None:
                pose = change(_pose(frame[present], f"{source}: frames[{index}].{present}"), offset)
                frame[missing] = {key: round(value, 9) for key, value in pose._asdict().items()}
                added[missing] += 1
    write_text(out, json.dumps(recording) + "\n")
    return added


def _read(source: Path) -> dict[str, Any]:
    if source.stat().st_size > MAX_BYTES:
        raise InputError(f"{source}: larger than {MAX_BYTES // 10**6} MB; split it")
    try:
        recording = json.loads(source.read_bytes())
    except ValueError as error:
        raise InputError(f"{source}: not valid JSON: {error}") from None
    except RecursionError:
        raise InputError(f"{source}: nested too deeply") from None
    if not (isinstance(recording, dict) and isinstance(recording.get("frames"), list)):
        raise InputError(f"{source}: not a CarlaAir recording: it has no list of frames")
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
