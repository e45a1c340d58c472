"""`vins-mission-tf carla convert` and `carla calibrate`."""

import argparse
import sys

from ..errors import InputError
from ..geometry.carla import SIGNS, convert_poses
from ..geometry.vector import ZERO, Vector
from ..offline.carla import calibrate, convert, pairs, tum
from ..offline.files import write_text
from ..settings.declare import finite, number
from .arguments import Commands, add_command, checked, path, settings_of

FALL_WARNING = (
    "Connecting to AirSim takes the keyboard away: a drone that is being flown by keyboard "
    "will fall. Land it first."
)
PERIOD = number(1e-6, convert.MAX_PERIOD, "s")


def add_to(commands: Commands) -> None:
    about = "Tools for the CarlaAir simulator."
    group = commands.add_parser("carla", help=about, description=about)
    actions = group.add_subparsers(required=True, metavar="ACTION")

    parser = add_command(actions, "convert", "Convert a recording to another frame.", _convert)
    parser.add_argument("file", type=path, metavar="FILE", help="JSON, or airsim_rec.txt")
    parser.add_argument("--out", type=path, required=True, metavar="FILE", help=".json or .tum")
    parser.add_argument("--params", type=path, metavar="FILE", help="holds carla.offset")
    parser.add_argument("--frame", choices=SIGNS, help="of the TUM file; by default ros")
    parser.add_argument("--start", type=checked(finite), metavar="SECONDS", help="its first time")
    parser.add_argument("--period", type=checked(PERIOD), metavar="SECONDS", help="for delta_time")
    parser.add_argument("--vehicle", metavar="NAME", help="one of those in airsim_rec.txt")

    parser = add_command(actions, "calibrate", "Measure the offset of a map.", _calibrate)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", type=path, metavar="FILE", help="a pair on each line")
    source.add_argument("--pair", nargs="+", action="append", metavar="N", help=pairs.EXPECTED)
    source.add_argument("--live", action="store_true", help="ask the running simulator")
    parser.add_argument("--map", default="", help="the map's name; --live finds it out")
    parser.add_argument("--out", type=path, metavar="FILE", help="by default it is printed")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--carla-port", type=int, default=2000)
    parser.add_argument("--airsim-port", type=int, default=41451)


def _convert(options: argparse.Namespace) -> int:
    settings, source, out, frame = settings_of(options), options.file, options.out, options.frame
    text = convert.read_text(source)
    recording = convert.parse(source, text) if text.lstrip().startswith(("{", "[")) else {}

    def offset() -> Vector:
        value, map_name = settings.carla_calibration()
        convert.check_map(source, recording, map_name)
        return value

    if recording and out.suffix.lower() != ".tum" and not frame and options.start is None:
        added = convert.complete(source, recording, out, offset())
        counts = ", ".join(f"{key} to {count} frames" for key, count in added.items())
        print(f"Added {counts}, {settings.carla.describe()}")
        return 0
    if recording:
        times, poses, axes = convert.trajectory(source, recording, options.period)
    else:
        (times, poses), axes = tum.read_airsim(source, text, options.vehicle), "airsim"
    if out.suffix.lower() == ".json" or (out.exists() and out.samefile(source)):
        raise InputError(f"{out}: a TUM file is to be written; choose an --out such as flight.tum")
    if options.start is not None:
        times += options.start - times[0]
    frame = frame or "ros"
    shifts = (axes == "airsim") != (frame == "airsim")
    tum.write_tum(out, times, convert_poses(poses, axes, frame, offset() if shifts else ZERO))
    using = f", {settings.carla.describe()}" if shifts else ""
    print(f"Wrote {len(times)} poses in the {frame} frame{using}")
    return 0


def _calibrate(options: argparse.Namespace) -> int:
    map_name = options.map
    if options.out and options.out.exists() and not calibrate.is_ours(options.out):
        raise InputError(f"{options.out}: was not written by carla calibrate; choose another --out")
    if options.live:
        print(FALL_WARNING, file=sys.stderr, flush=True)
        if sys.stdin.isatty():
            input("Press Enter to connect, or Ctrl-C to stop. ")
        found, map_name = calibrate.live_pairs(
            options.host, options.carla_port, options.airsim_port
        )
    elif options.file:
        found = pairs.read_pairs(options.file)
    else:
        try:
            found = [pairs.parse_pair(" ".join(words)) for words in options.pair]
        except ValueError as error:
            raise InputError(f"--pair: {error}") from None
    offset = calibrate.fit_offset(found)
    if offset.spread > calibrate.MAX_SPREAD:
        print(
            f"The pairs disagree: their spread is {offset.spread:.2f} m. Read both positions at "
            "rest, and give CARLA's own coordinates first, not those of a ROS bridge.",
            file=sys.stderr,
        )
        return 1
    text = offset.parameter_file(map_name)
    if options.out:
        write_text(options.out, text)
    print(text, end="")
    return 0
