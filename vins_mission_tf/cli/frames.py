"""`vins-mission-tf frames`."""

import argparse

from ..offline.files import write_own
from ..settings.declare import boolean, number
from .arguments import Commands, add_command, checked, path

MARK = 'href="data:,">\n<title>Frames</title>'  # in this page of every release


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "frames", "Draw how the six frames relate.", _run)
    parser.add_argument("--out", type=path, required=True, metavar="FILE.html")
    for name, limit in (("roll", 180), ("pitch", 89), ("heading", 360)):
        angle = checked(number(-limit, limit, "degrees"))
        parser.add_argument(f"--{name}", type=angle, default=30.0, metavar="DEG", help="default 30")
    parser.add_argument(
        "--imu",
        type=checked(boolean),
        nargs="?",
        const=True,
        default=False,
        metavar="on|off",
        help="whether VINS uses an IMU; default off",
    )
    parser.add_argument("--body", choices=("camera", "aircraft"), default="camera", help="VINS's S")


def _run(options: argparse.Namespace) -> int:
    from ..offline.report.teaching import Lesson, teaching_page

    lesson = Lesson(options.roll, options.pitch, options.heading, options.imu, options.body)
    write_own(options.out, teaching_page(lesson), MARK, "--out")
    print(lesson.text())
    return 0
