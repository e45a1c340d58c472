"""`vins-mission-tf simulate`."""

import argparse

from ..errors import InputError
from ..settings.declare import finite, number
from .arguments import Commands, add_command, checked, path

# A small multirotor's.
ROTOR_DRAG = 0.3  # 1/s


def add_to(commands: Commands) -> None:
    parser = add_command(
        commands, "simulate", "Write a simulated flight's bag, parameters and truth.", _run
    )
    parser.add_argument("--out", type=path, required=True, metavar="DIR")
    parser.add_argument("--seed", type=int, default=0, help="chooses the flight and its noise")
    parser.add_argument("--duration", type=checked(number(1, 36000, "s")), default=20.0)
    parser.add_argument("--motion", choices=("fly", "yaw", "hover", "rest"), default="fly")
    parser.add_argument(
        "--stereo-only", action="store_true", help="the odometry's world is not level (imu: 0)"
    )
    parser.add_argument(
        "--sensor", action="store_true", help="a lidar in place of VINS, for vins.pose_of: sensor"
    )
    parser.add_argument(
        "--mount-rpy",
        type=checked(number(-360, 360, "degrees")),
        nargs=3,
        default=(0.0, 20.0, 0.0),
        metavar=("ROLL", "PITCH", "YAW"),
        help="of the camera or the lidar, in degrees; default 0 20 0",
    )
    parser.add_argument(
        "--wind",
        type=checked(number(0, 20, "m/s")),
        help="gusty, with this mean in m/s; it gives the aircraft rotor drag, even if 0",
    )
    parser.add_argument(
        "--witnesses", action="store_true", help="add a barometer, GNSS and a second odometry"
    )
    parser.add_argument(
        "--fault",
        action="append",
        default=[],
        metavar="NAME[@SECONDS]",
        help="put a fault in, by default half-way; an unknown name lists them all",
    )


def _run(options: argparse.Namespace) -> int:
    from ..offline.simulation import FAULTS, Flight, sensors, simulate, wind

    faults = []
    for text in options.fault:
        name, _, seconds = text.partition("@")
        if name not in FAULTS:
            known = "; ".join(f"{key} ({fault.help})" for key, fault in FAULTS.items())
            raise InputError(f"--fault {text}: expected one of {known}")
        try:
            faults.append((name, finite(seconds or options.duration / 2)))
        except ValueError as error:
            raise InputError(f"--fault {text}: {error}") from None
    flight = Flight(
        options.seed,
        options.duration,
        motion=options.motion,
        gravity_aligned=not options.stereo_only,
        sensor=options.sensor,
        mount_rpy_deg=tuple(options.mount_rpy),
        drag=0.0 if options.wind is None else ROTOR_DRAG,
        wind=wind.gusty(options.wind, options.seed) if options.wind else wind.calm,
        witnesses=options.witnesses
        or any(FAULTS[name].topic in sensors.WITNESSES for name, _ in faults),
    )
    simulate(flight, options.out, faults)
    files = "params.yaml" if options.sensor else "params.yaml, vins.yaml"
    print(f"Wrote bag/, {files} and truth.csv in {options.out}")
    return 0
