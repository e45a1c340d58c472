"""Arguments that several commands take."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ..settings import Settings, load_settings

if TYPE_CHECKING:
    Commands = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = object

T = TypeVar("T")


def add_command(
    commands: Commands, name: str, help: str, run: Callable[[argparse.Namespace], int]
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=help, description=help)
    parser.set_defaults(run=run)
    return parser


def path(text: str) -> Path:
    return Path(text).expanduser()


def checked(parse: Callable[[str], T]) -> Callable[[str], T]:
    """A parameter's parser as an argument's type, keeping its message."""

    def convert(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def add_recording(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bag",
        type=path,
        metavar="RECORDING",
        help="a bag, a recorder's file, an autopilot's .ulg or .bin; for replay, a Pico log too",
    )
    parser.add_argument("--params", type=path, metavar="FILE", help="the parameter file")
    parser.add_argument("--namespace", default="", help="as given to the launch file")


def settings_of(options: argparse.Namespace) -> Settings:
    return load_settings(options.params, None, getattr(options, "namespace", ""))
