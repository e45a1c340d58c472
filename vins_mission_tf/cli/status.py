"""`vins-mission-tf status`."""

import argparse
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import closing

from ..errors import InputError
from ..events import Level, Status
from ..settings.declare import number
from .arguments import Commands, add_command, checked

CLEAR_SCREEN = "\x1b[H\x1b[J"


def add_to(commands: Commands) -> None:
    parser = add_command(
        commands, "status", "Show the running nodes' checklist. Exit 0 if ready to fly.", _run
    )
    parser.add_argument("--namespace", default="", help="as given to the launch file")
    parser.add_argument("--watch", action="store_true", help="keep it on the screen until Ctrl-C")
    parser.add_argument(
        "--timeout",
        type=checked(number(1.5, 3600, "s")),
        default=5.0,
        help="seconds to wait for the nodes; default 5",
    )


def page(status: Status, width: int) -> str:
    """Takes values of the form "mark: text". What another node sent cannot steer the terminal."""
    lines = [status.message]
    for name, value in status.values.items():
        mark, _, text = str(value).partition(": ")
        start = f"  {mark.upper() if mark == 'fail' else mark:8}{name:22}"
        lines += textwrap.wrap(
            text or "-",
            max(width, len(start) + 20),
            initial_indent=start,
            subsequent_indent=" " * len(start),
            break_long_words=False,
        )
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)


def _show(statuses: Iterator[Status], watch: bool) -> int:
    screen, shown = sys.stdout.isatty(), ""
    while True:
        status = next(statuses)
        text = page(status, shutil.get_terminal_size().columns if screen else sys.maxsize)
        if text != shown:
            print(CLEAR_SCREEN * (watch and screen) + (shown := text), flush=True)
        if not watch:
            return int(status.level is not Level.OK)


def _run(options: argparse.Namespace) -> int:
    try:
        from ..nodes.checklist import checklists
    except ImportError as error:
        raise InputError(
            f"status needs ROS 2 ({error}); source it, and run "
            "ros2 run vins_mission_tf vins-mission-tf status"
        ) from None
    with closing(checklists(options.namespace, options.timeout)) as statuses:
        return _show(statuses, options.watch)
