"""The flights. Each yields its results, which are measured on the simulation's truth."""

import math
import sys
from functools import partial
from pathlib import Path

import numpy as np
from frames import ZERO
from pilot import HEIGHT, Pilot
from processes import ROOT, start
from recorder import Recorder
from results import Result

CORNERS = [(2, 0), (2, 2), (0, 2), (0, 0)]  # m
LEG_S = 5
ARRIVED = 0.3  # m
FAULT_SPEED, RUN_UP = 2.0, 6.0  # m/s, m
RUNAWAY_S, SLOW_RESTART_S, AFTERMATH_S = 2, 3, 20
HOVER_SPEED = 0.2  # m/s


class Trial:
    def __init__(self, simulation):
        self.simulation = simulation
        self.pilot, self.recorder = Pilot(simulation), Recorder(simulation)

    def square(self):
        """The worst distance from the side being flown, or from its corner after `LEG_S`."""
        pilot, simulation, errors = self.pilot, self.simulation, []
        pilot.head_for(0, 0)
        simulation.wait(2 * LEG_S, until=lambda: self.distance_from_goal() < ARRIVED)
        simulation.wait(2)
        for corner in CORNERS:
            begin, since = np.array(pilot.goal), simulation.now
            pilot.head_for(*corner)
            simulation.wait(LEG_S)
            side = np.array(pilot.goal) - begin
            path = [pilot.mission.from_parent(p) for p in self.recorder.positions(since)] - begin
            nearest = np.outer(np.clip(path @ side / (side @ side), 0, 1), side)
            errors += [*np.linalg.norm(path - nearest, axis=1), self.distance_from_goal()]
        return float(max(errors))

    def distance_from_goal(self):
        return math.dist(self.pilot.position, self.pilot.goal)

    def ending(self):
        aircraft, autopilot = self.simulation.aircraft, self.simulation.autopilot
        if aircraft.p[2] < HEIGHT / 10:
            return "on the ground"
        if not autopilot.follows_setpoints:
            return "in a failsafe"
        return "hovers" if aircraft.speed < HOVER_SPEED else "still moving"

    def run_up(self):
        """Returns the time at which the aircraft reaches `FAULT_SPEED`."""
        simulation = self.simulation
        self.pilot.take_off()
        self.pilot.head_for(RUN_UP, 0)
        fast = simulation.wait(LEG_S, until=lambda: simulation.aircraft.speed >= FAULT_SPEED)
        assert fast, "the aircraft did not reach the speed for a fault"
        return simulation.now

    def after_fault(self, case, since, error_m):
        recorder = self.recorder
        measures = (
            recorder.turn_deg(since),
            recorder.silence_s(since),
            recorder.frame_shift_m(since),
        )
        doubt = " (too busy to time the restart)" if self.simulation.fell_behind else ""
        return Result(case, self.ending() + doubt, error_m, *measures)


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
    yield Result("bench", "".join(trial.recorder.verdicts[-1:]) or "no verdict")


def square_after(case, fault, trial):
    since = trial.run_up()
    fault(trial.simulation)
    trial.simulation.wait(LEG_S)
    yield trial.after_fault(case, since, trial.square())


def runaway(trial):
    since = trial.run_up()
    trial.simulation.vins.run_away()
    trial.simulation.wait(RUNAWAY_S)
    trial.simulation.vins.restart()
    trial.simulation.wait(AFTERMATH_S)
    yield trial.after_fault("runaway", since, trial.distance_from_goal())


def relatched(trial):
    """VINS restarts slowly, and the pilot asks for a new frame in the air."""
    simulation, relatch = trial.simulation, trial.simulation.ros.trigger("mission/relatch")
    since = trial.run_up()
    simulation.vins.restart(SLOW_RESTART_S)
    # Asked any later, the pose might be back in the old frame first.
    simulation.wait(SLOW_RESTART_S - 0.5)
    relatch()
    trial.pilot.wait_until_ready()
    # The old goal now means another place, so the pilot asks for the new origin.
    trial.pilot.goal, place = ZERO, simulation.aircraft.p
    simulation.wait(AFTERMATH_S)
    yield trial.after_fault("relatched", since, math.dist(simulation.aircraft.p, place))


def example(trial):
    """`examples/square.py` takes over in a hover. The error is that of its worst corner."""
    simulation, pilot = trial.simulation, trial.pilot
    pilot.take_off()
    script = [sys.executable, ROOT / "examples/square.py", "--ros-args", "-p"]
    start([*script, f"use_sim_time:={not simulation.agent}"], "example.log")
    simulation.wait(LEG_S, until=lambda: "reached" in Path("example.log").read_text())
    pilot.goal, since = None, simulation.now
    simulation.wait(len(CORNERS) * LEG_S)
    path = [pilot.mission.from_parent(p) for p in trial.recorder.positions(since)]
    misses = [min(math.dist(p, (*corner, HEIGHT)) for p in path) for corner in CORNERS]
    yield Result("example", trial.ending(), max(*misses, math.dist(path[-1], (0, 0, HEIGHT))))


def dead(trial):
    since = trial.run_up()
    trial.simulation.vins.die()
    trial.simulation.wait(AFTERMATH_S)
    error_m = math.dist(trial.pilot.position[:2], trial.pilot.goal[:2])
    yield Result("dead", trial.ending(), error_m, trial.recorder.turn_deg(since))


FAULTS = {
    "stall": lambda simulation: simulation.vins.stall(),
    "restart": lambda simulation: simulation.vins.restart(),
    "jump": lambda simulation: simulation.vins.jump(),
    "kill": lambda simulation: simulation.kill_nodes(),
}
CASES = {
    "bench": on_the_bench,
    "square": two_flights,
    "carried": carried,
    **{case: partial(square_after, case, fault) for case, fault in FAULTS.items()},
    "runaway": runaway,
    "relatched": relatched,
    "dead": dead,
    "example": example,
}
