"""The flights. Each yields its results, which are measured on the simulation's truth."""

import json
import math
import sys
from pathlib import Path

import faults
import steering
from parameters import read_parameters
from pilot import HEIGHT, PATIENCE_S
from processes import ROOT, start
from results import Result
from trial import CORNERS, LEG_S


def two_flights(trial):
    for case in ("square", "second flight"):
        trial.pilot.take_off()
        error_m = trial.square()
        yield Result(case, trial.ending(), error_m)
        if case == "square":
            # Away from the pad, so that a mission frame that moved would show.
            trial.pilot.head_for(1, 1)
            trial.simulation.wait(3)
            trial.pilot.land()
            trial.simulation.wait(5)


def carried(trial):
    trial.pilot.wait_until_ready()
    trial.simulation.wait(5)
    trial.pilot.carry(3, 2, turn_deg=120)
    trial.simulation.wait(5)
    trial.pilot.take_off()
    error_m = trial.square()
    yield Result("carried", trial.ending(), error_m)


def on_the_bench(trial):
    """As docs/first-flight.md asks before arming. It ends with the node's verdict."""
    trial.pilot.wait_until_ready()
    trial.simulation.wait(8)
    for east, north, turn_deg in ((2, 0, 90), (-2, 0, -90), (2, 1, 90)):
        trial.pilot.carry(east, north, turn_deg, duration_s=3)
    trial.simulation.wait(15)
    yield Result("bench", trial.recorder.checklist.get("autopilot follows", "no verdict"))


def wrong_parameters(trial):
    """On the pad, each parameter of `config/autopilot/` is wrong in turn. Is it named?"""
    simulation, autopilot, missed = trial.simulation, trial.simulation.autopilot, []
    trial.pilot.wait_until_ready()

    def line():
        return trial.recorder.checklist.get("autopilot parameters", "")

    for name, right in read_parameters(autopilot.FILE).items():
        autopilot.set_parameter(name, 3 if float(right) == 1 else 1)
        if not simulation.wait(PATIENCE_S, until=lambda name=name: f"{name} is" in line()):
            missed.append(name)
        autopilot.set_parameter(name, float(right))
    simulation.wait(PATIENCE_S, until=lambda: line().startswith("pass"))
    yield Result("parameters", f"missed: {missed}; at the end: {line()}")


def example(trial):
    """`examples/square.py` takes over in a hover. The error is that of its worst corner."""
    simulation, pilot = trial.simulation, trial.pilot
    pilot.take_off()
    script = [sys.executable, ROOT / "examples/square.py", "--ros-args", "-p"]
    start([*script, f"use_sim_time:={not simulation.flight.real_time}"], "example.log")
    simulation.wait(LEG_S, until=lambda: "reached" in Path("example.log").read_text())
    pilot.goal, since = None, simulation.now
    simulation.wait(len(CORNERS) * LEG_S)
    path = [pilot.mission.from_parent(p) for p in trial.recorder.positions(since)]
    misses = [min(math.dist(p, (*corner, HEIGHT)) for p in path) for corner in CORNERS]
    yield Result("example", trial.ending(), max(*misses, math.dist(path[-1], (0, 0, HEIGHT))))


def pair(trial):
    """Each of two aircraft on one network flies its square, the second after a restart of VINS."""
    flight, folder = trial.simulation.flight, Path("second")
    second = flight._replace(case="restart", heading_deg=flight.heading_deg + 100, number=2)
    folder.mkdir()
    (folder / "flight.json").write_text(json.dumps(second))
    other = start([sys.executable, Path(__file__).with_name("fly.py")], "second.log", folder)
    trial.pilot.take_off()
    errors = [trial.square()]
    while other.poll() is None:
        errors.append(trial.square())
    yield Result("pair: first", trial.ending(), max(errors))
    (row,) = json.loads((folder / "results.json").read_text())
    yield Result(*row)._replace(case="pair: second")


def equipped(flight):
    """The flight, with what its case needs."""
    if flight.case.startswith("backup-"):
        return flight._replace(settings={"backup.topic": "backup"} | flight.settings)
    needs = {"takeover": {"radio": True}, "pair": {"number": 1, "real_time": True}}
    return flight._replace(**needs.get(flight.case, {}))


CASES = {
    "bench": on_the_bench,
    "parameters": wrong_parameters,
    "square": two_flights,
    "carried": carried,
    "example": example,
    "pair": pair,
    **faults.CASES,
    **steering.CASES,
}
