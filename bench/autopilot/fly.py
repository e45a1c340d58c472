"""Flies `flight.json` in the working directory. `__main__.py` starts this, in its namespaces."""

import json
import os
from pathlib import Path

from cases import CASES, Trial
from pilot import GroundedError
from results import Flight, Result
from simulation import Simulation


def fly(flight):
    simulation = Simulation(flight)
    trial = Trial(simulation)
    simulation.boot()
    try:
        for result in CASES[flight.case](trial):
            yield result._replace(complaints=trial.recorder.complaints())
    except GroundedError as error:
        yield Result(flight.case, str(error))


if __name__ == "__main__":
    assert os.getpid() == 1, "the autopilots listen on every address, so they need a namespace"
    flight = Flight(*json.loads(Path("flight.json").read_text()))
    Path("results.json").write_text(json.dumps(list(fly(flight))))
