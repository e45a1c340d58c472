"""`carla calibrate`: the offset, from the drone's position in both CARLA and AirSim."""

import json
import math
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ...errors import InputError
from ...geometry import Vector
from ...geometry.carla import offset_between
from ...geometry.vector import vector
from .pairs import Pair

FIRST_LINE = "# Pairs of positions:"
MAX_SPREAD = 0.5  # m: pairs that disagree by more were read in motion, or in the wrong axes
LIVE_SAMPLES, LIVE_PERIOD_S = 10, 0.1  # together, one second of rest
LIVE_TIMEOUT_S = 20.0  # long enough for a falling drone to land
MAX_DRIFT_AT_REST = 0.005  # m between two samples


class Offset(NamedTuple):
    """`spread` is how far the worst pair lies from `value`, their median."""

    value: Vector
    spread: float
    pairs: int

    def parameter_file(self, map_name: str) -> str:
        return (
            f"{FIRST_LINE} {self.pairs}. Spread: {self.spread:.4f} m.\n"
            "/**:\n  ros__parameters:\n    carla:\n"
            f"      offset: [{', '.join(f'{axis:.4f}' for axis in self.value)}]\n"
            f"      map: {json.dumps(map_name)}\n"
        )


def is_ours(path: Path) -> bool:
    """Whether the file holds only an earlier result, so that it may be replaced."""
    text = path.read_text(errors="replace")
    return not text or (text.startswith(FIRST_LINE) and text.count("\n") == 6)


def fit_offset(pairs: Sequence[Pair]) -> Offset:
    offsets = [offset_between(*pair) for pair in pairs]
    centre = vector(map(median, zip(*offsets, strict=True)))
    return Offset(centre, max(math.dist(centre, offset) for offset in offsets), len(offsets))


def pairs_at_rest(carla: Callable[[], Vector], airsim: Callable[[], Vector]) -> list[Pair]:
    """The simulators cannot be read at one instant, so only a resting drone gives a true pair."""
    pairs: list[Pair] = []
    give_up, last = time.monotonic() + LIVE_TIMEOUT_S, (carla(), airsim())
    while len(pairs) < LIVE_SAMPLES:
        if time.monotonic() > give_up:
            raise InputError(f"the drone did not rest within {LIVE_TIMEOUT_S:g} s; land it first")
        time.sleep(LIVE_PERIOD_S)
        pair = carla(), airsim()
        pairs = [*pairs, pair] if max(map(math.dist, pair, last)) <= MAX_DRIFT_AT_REST else []
        last = pair
    return pairs


def live_pairs(host: str, carla_port: int, airsim_port: int) -> tuple[list[Pair], str]:
    """Connects to the simulator. Returns the pairs and the map's name."""
    try:
        carla, airsim = import_module("carla"), import_module("airsim")
    except ImportError as error:
        raise InputError(
            f"--live needs the carla and airsim clients: {error}; use the Python environment "
            "that comes with the simulator, or give the positions with --pair"
        ) from None
    try:
        client = carla.Client(host, carla_port)
        client.set_timeout(10.0)
        world = client.get_world()
        drones = [actor for actor in world.get_actors() if actor.type_id == "airsim.drone"]
        if len(drones) != 1:
            raise InputError(
                f"expected one airsim.drone actor in CARLA, found {len(drones)}; "
                "start the simulator with one drone, or give the positions with --pair"
            )
        drone = airsim.MultirotorClient(ip=host, port=airsim_port, timeout_value=10)

        def in_carla() -> Vector:
            p = drones[0].get_location()
            return (p.x, p.y, p.z)

        def in_airsim() -> Vector:
            p = drone.getMultirotorState().kinematics_estimated.position
            return (p.x_val, p.y_val, p.z_val)

        return pairs_at_rest(in_carla, in_airsim), world.get_map().name.rpartition("/")[2]
    except InputError:
        raise
    except Exception as error:  # The two clients share no exception type.
        raise InputError(f"the simulator at {host} does not answer: {error}") from None
