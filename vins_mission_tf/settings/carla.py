"""The parameters of the CARLA↔AirSim frames."""

from dataclasses import dataclass

from ..geometry import Vector
from ..geometry.carla import TOWN10HD_OFFSET
from .declare import frame, matching, parameter, text, triple

DEFAULT_MAP = "Town10HD"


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
    )
    map: str = parameter("", text, "The map that the offset is for.")
    map_frame: str = parameter("map", frame, "CARLA's world, as the ROS bridges publish it.")
    ned_frame: str = parameter("airsim_ned", frame, "AirSim's world.")
    drone_frame: str = parameter(
        "drone_1",
        matching(r"([\w.-][\w./-]*)?", 'a frame name, or "" for none'),
        "The drone's FLU frame. It gets a child in AirSim's axes, with `_frd` added to its name.",
    )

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
