"""The command line, and bags to give it."""

import json
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from io import StringIO
from typing import NamedTuple

from vins_mission_tf.cli import main
from vins_mission_tf.offline.bags import BagWriter
from vins_mission_tf.offline.simulation import in_order
from vins_mission_tf.offline.simulation.write import ENCODERS


class Result(NamedTuple):
    code: int
    out: str
    err: str


def cli(*arguments):
    # The command line would turn a missing package into exit code 2, and the test would not skip.
    for package in ("rosbags", "plotly", "jinja2"):
        import_module(package)
    with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
        code = main([str(argument) for argument in arguments])
    return Result(code, out.getvalue(), err.getvalue())


def replay(flight, out, *arguments, bag=None):
    return cli(
        "replay",
        bag or flight / "bag",
        "--params",
        flight / "params.yaml",
        "--out",
        out,
        *arguments,
    )


def summary(out):
    return json.loads((out / "summary.json").read_text())


def write_bag(path, streams):
    with BagWriter(path) as bag:
        for topic, receipt, sample in in_order(streams):
            msgtype, encode = ENCODERS[topic]
            bag.topic(topic, msgtype)(receipt, encode(sample))
    return path
