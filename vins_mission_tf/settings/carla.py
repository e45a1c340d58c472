"""The parameters of the CARLA↔AirSim frames."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from ..geometry import Vector
from ..geometry.carla import TOWN10HD_OFFSET
from .declare import choice, describe, frame, matching, parameter, text, triple

DEFAULT_MAP = "Town10HD"
MAX_DRONES = 200  # far more than the simulator can fly
DroneBridge = Literal["carlaair", "airsim_ros_pkgs"]


def _drone_names(value: object) -> tuple[str, ...] | None:
    """A list; or text with commas, as a launch argument gives it. Empty text is unset."""
    if isinstance(value, str):
        if not value.strip():
            return None
        value = re.findall(r"[^\s,;\[\]'\"]+", value)
    if not isinstance(value, list | tuple) or len(value) > MAX_DRONES:
        raise ValueError(f"expected a list of up to {MAX_DRONES} names, got {describe(value)}")
    return tuple(str(frame(name)) for name in value)


def same_map(a: str, b: str) -> bool:
    """`Carla/Maps/Town10HD_Opt` is Town10HD: the layered maps share their coordinates."""
    first, second = (name.rpartition("/")[2].lower().removesuffix("_opt") for name in (a, b))
    return first == second


@dataclass(frozen=True)
class Carla:
    offset: Vector | None = parameter(
        None,
        triple(1e6, "m"),
        "o in `airsim = (x + ox, y + oy, −z + oz)`, from `carla calibrate`. Unset: Town10HD's.",
        example=[172.2, -183.86, 27.45],
    )
    map: str = parameter("", text, "The map that the offset is for.")
    map_frame: str = parameter("map", frame, "CARLA's world, as the ROS bridges publish it.")
    ned_frame: str = parameter("airsim_ned", frame, "AirSim's world.")
    drone_frame: str = parameter(
        "drone_1",
        matching(r"([\w.-][\w./-]*)?", 'a frame name, or "" for none'),
        "The name of the only drone, if `carla.drones` is unset.",
    )
    drones: tuple[str, ...] | None = parameter(
        None,
        _drone_names,
        "The drones' names. Each gets a frame `NAME_frd`, in AirSim's axes.",
        example=["drone_1", "drone_2"],
    )
    drone_bridge: DroneBridge = parameter(
        "carlaair",
        choice(*get_args(DroneBridge)),
        "What puts the drones in TF. `carlaair`: an FLU frame `NAME` under `map`. "
        "`airsim_ros_pkgs`: an FRD frame `NAME/odom_local_ned` under `world_ned`.",
    )

    def drone_names(self) -> tuple[str, ...]:
        if self.drones is not None:
            return self.drones
        return (self.drone_frame,) if self.drone_frame else ()

    def calibration(self) -> tuple[Vector, str]:
        """The offset and its map, which is "" if unknown. Raises ValueError."""
        if self.offset is not None:
            return self.offset, self.map
        if self.map and not same_map(self.map, DEFAULT_MAP):
            raise ValueError(f"is needed for {self.map}; measure it with `carla calibrate`")
        return TOWN10HD_OFFSET, DEFAULT_MAP

    def describe(self) -> str:
        offset, name = self.calibration()
        whose = f"{name}'s built-in offset" if self.offset is None else "the offset"
        return f"using {whose} {list(offset)}" + (f" for {name}" if self.map else "")
