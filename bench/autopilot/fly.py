"""Flies `flight.json` in the working directory. `__main__.py` starts this, in its namespaces."""

import json
import os
from pathlib import Path

import psutil
from cases import CASES
from pilot import GroundedError
from results import Flight, Result
from simulation import Simulation
from trial import Trial


def fly(flight):
    simulation = Simulation(flight)
    trial = Trial(simulation)
    simulation.boot()
    try:
        for result in CASES[flight.case](trial):
            doubt = " (too busy to keep time)" if simulation.fell_behind else ""
            warnings = list(trial.recorder.warnings.values())
            ending = result.ending + doubt
            yield result._replace(ending=ending, warnings=warnings, failsafe_m=trial.failsafe_m)
    except GroundedError as error:
        yield Result(flight.case, str(error))


if __name__ == "__main__":
    alone = 1 in (os.getpid(), os.getppid()) and list(psutil.net_if_addrs()) == ["lo"]
    assert alone, "the autopilots listen on every address, so they need a namespace"
    flight = Flight(*json.loads(Path("flight.json").read_text()))
    Path("results.json").write_text(json.dumps(list(fly(flight))))
