"""`vins-mission-tf export`."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError
from ..offline.files import as_utf8
from ..samples import SECOND
from .arguments import Commands, add_command, add_recording, path, settings_of

MAX_FPS = 120  # above a headset's rate, frames would only repeat


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "export", "Write Pico episodes as a LeRobot data set.", _run)
    add_recording(parser)
    parser.add_argument("--out", type=path, required=True, metavar="DIR", help="a new folder")
    parser.add_argument("--task", required=True, metavar="TEXT", help="what the episodes show")
    parser.add_argument("--fps", type=int, default=30, help="frames a second; by default 30")
    parser.add_argument("--joints", metavar="TOPIC", help='by default joint_states; "" for none')
    parser.add_argument("--cameras", nargs="*", metavar="TOPIC", help="by default all")


def _run(options: argparse.Namespace) -> int:
    from ..chains.pico import PicoChain
    from ..offline.bags import open_bag
    from ..offline.export.lerobot import write_data_set
    from ..offline.export.read import JOINT_STATE, read_session
    from ..offline.export.session import STATE
    from ..offline.export.video import find_cameras

    settings, out, fps = settings_of(options), options.out.resolve(), options.fps
    if not (1 <= fps <= MAX_FPS and options.task.strip()):
        raise InputError(f"expected an --fps of 1 to {MAX_FPS}, and some text for --task")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out}: is not an empty folder; choose another --out")
    chain = PicoChain(settings.changed({"pico.log": None, "pico.sdk": False}))
    if not chain.arms:
        raise InputError("--params must be the file that the node ran with, with pico.clutch: true")
    with open_bag(options.bag) as bag:
        joints = "" if options.joints == "" else settings.resolve(options.joints or "joint_states")
        if joints and bag.topics.get(joints) != JOINT_STATE:
            raise bag.error(f'{joints} is no JointState; choose with --joints, or give --joints ""')
        cameras = find_cameras(bag, options.cameras and [*map(settings.resolve, options.cameras)])
        session = read_session(bag, chain, joints, cameras)
        if not any(feature == STATE for feature, _ in session.times):
            raise bag.error("an observation needs joints, or pico.right_end_effector")
        kept, left_out, discarded = [], [], 0
        for start, end, episode in session.episodes():
            if episode.state == "discarded":
                discarded += 1
            elif isinstance(frames := episode.problem or session.frames(start, end, fps), str):
                at = f"{episode.number} at {(start - bag.start) / SECOND:.1f} s"
                left_out.append(f"episode {at} is left out: {frames}")
            else:
                kept.append(frames)
        if kept:
            out.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".partial-", dir=out.parent) as scratch:
                write_data_set(Path(scratch, "set"), bag, kept, as_utf8(options.task).decode(), fps)
                Path(scratch, "set").replace(out)
    for line in bag.remarks + left_out:
        print(line, file=sys.stderr)
    print(f"Episodes: {len(kept)} exported, {discarded} discarded, {len(left_out)} left out")
    return 0 if kept and not (left_out or bag.damage) else 1
