"""`vins-mission-tf`. Exit 0: fine. 1: it ran, and the flight has a problem. 2: bad input."""

import argparse
import atexit
import gc
import pkgutil
import signal
import sqlite3
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from ..errors import InputError, missing_package
from ..version import VERSION

BAD_INPUT, INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="vins-mission-tf", description=__doc__)
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(__path__):
        if module.name not in ("__main__", "arguments"):
            import_module(f".{module.name}", __name__).add_to(commands)
    if isinstance(sys.stdout, TextIOWrapper):
        # A terminal that has no ° must still get the verdict.
        sys.stdout.reconfigure(errors="backslashreplace")
    options = parser.parse_args(arguments)
    # Our samples hold no reference cycles, and the garbage collector's search for them would take
    # a tenth of a replay's time. Freezing also skips its last search, at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(options.run(options))
    except InputError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.filename or 'cannot write'}: {error.strerror}"
    except sqlite3.Error as error:
        problem = f"cannot write the bag: {error}"
    except ModuleNotFoundError as error:
        problem = f"this command needs {missing_package(error)}"
    except KeyboardInterrupt:
        print("vins-mission-tf: interrupted", file=sys.stderr)
        # If the interrupt came during a library's exec(), CPython takes it for unhandled and
        # ignores our exit code. Another exec() makes it forget.
        exec("")
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, previous)
    print(f"vins-mission-tf: {problem}", file=sys.stderr)
    return BAD_INPUT
