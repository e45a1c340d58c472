"""One flight's pilot and recorder, and the manoeuvres and measures that the cases share."""

import math

import numpy as np
from pilot import HEIGHT, Pilot
from recorder import Recorder
from results import Result

CORNERS = [(2, 0), (2, 2), (0, 2), (0, 0)]  # m
LEG_S, AFTERMATH_S = 5, 20
ARRIVED = 0.3  # m
FAULT_SPEED, RUN_UP = 2.0, 6.0  # m/s, m
HOVER_SPEED = 0.4  # m/s


class Trial:
    def __init__(self, simulation):
        self.simulation = simulation
        self.pilot, self.recorder = Pilot(simulation), Recorder(simulation)
        # How far from the goal the aircraft was when the autopilot first gave up by itself.
        self.failsafe_m = None
        simulation.tickers.append(self._note_failsafe)

    def _note_failsafe(self, _):
        if self.failsafe_m is None and self.pilot.in_control and self.pilot.goal:
            following = self.simulation.autopilot.follows_setpoints
            self.failsafe_m = None if following else self.sideways_from_goal()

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

    def sideways_from_goal(self):
        return math.dist(self.pilot.position[:2], self.pilot.goal[:2])

    def wait_for_the_end(self, seconds=AFTERMATH_S):
        self.simulation.wait(seconds, until=lambda: self.simulation.aircraft.p[2] <= 0)

    def ending(self):
        aircraft, autopilot = self.simulation.aircraft, self.simulation.autopilot
        if aircraft.p[2] < HEIGHT / 10:
            return "on the ground"
        if not autopilot.follows_setpoints:
            return "in a failsafe"
        return "hovers" if aircraft.speed < HOVER_SPEED else "still moving"

    def hover(self):
        """Long enough for the estimators to have settled. Returns the time."""
        self.pilot.take_off()
        self.simulation.wait(2 * LEG_S)
        return self.simulation.now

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
        return Result(case, self.ending(), error_m, *measures)
