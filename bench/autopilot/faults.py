"""The flights in which VINS, the link or our own process fails."""

import math
from functools import partial

from frames import ZERO
from results import Result
from ros import SECOND
from trial import AFTERMATH_S, LEG_S

RUNAWAY_S, SLOW_RESTART_S, HOLE_S = 2, 3, 0.7
# A runaway that nothing has stopped by then is a fly-away.
CHASE_S = 30


def square_after(case, fault, trial):
    since = trial.run_up()
    fault(trial.simulation)
    trial.simulation.wait(LEG_S)
    yield trial.after_fault(case, since, trial.square())


def runaway(trial):
    since = trial.run_up()
    trial.simulation.vins.run_away((0, 2, 0))
    trial.simulation.wait(RUNAWAY_S)
    trial.simulation.vins.restart()
    trial.simulation.wait(AFTERMATH_S)
    yield trial.after_fault("runaway", since, trial.distance_from_goal())


def runaway_for_good(case, acceleration, hole_s, trial):
    simulation, pilot = trial.simulation, trial.pilot
    trial.hover()
    simulation.mavros.drop_imus(hole_s)
    simulation.vins.run_away(acceleration)
    trial.wait_for_the_end(CHASE_S)
    if pilot.ready:
        yield Result(case, trial.ending(), trial.distance_from_goal(), stopped_m=math.inf)
        return
    stopped_m = math.dist(pilot.mission.from_parent(pilot.last_ready_at), pilot.goal)
    trial.wait_for_the_end(CHASE_S)
    yield Result(case, trial.ending(), trial.sideways_from_goal(), stopped_m=stopped_m)


def away(case, fault, seconds, trial):
    """VINS is away for longer than the autopilot's patience, and nobody acts."""
    simulation = trial.simulation
    since = trial.hover()
    getattr(simulation.vins, fault)(seconds)
    simulation.wait(seconds + 2 * LEG_S)
    trial.wait_for_the_end(2 * LEG_S)
    back_s = trial.recorder.back_s(since + seconds * SECOND)
    yield trial.after_fault(case, since, trial.sideways_from_goal())._replace(back_s=back_s)


def relatched(trial):
    """VINS restarts slowly, and the pilot asks for a new frame in the air."""
    simulation, relatch = trial.simulation, trial.simulation.ros.trigger("mission/relatch")
    since = trial.run_up()
    simulation.vins.restart(SLOW_RESTART_S)
    # Asked any later, the pose might be back in the old frame first.
    simulation.wait(SLOW_RESTART_S - 0.5)
    relatch()
    # The old goal now means another place, so the pilot stops, and then asks for the new origin.
    trial.pilot.goal = None
    trial.pilot.wait_until_ready()
    place = simulation.aircraft.p
    simulation.wait(1.2)
    trial.pilot.goal = ZERO
    simulation.wait(AFTERMATH_S)
    yield trial.after_fault("relatched", since, math.dist(simulation.aircraft.p, place))


def dead(trial):
    since = trial.run_up()
    trial.simulation.vins.die()
    trial.wait_for_the_end()
    yield Result("dead", trial.ending(), trial.sideways_from_goal(), trial.recorder.turn_deg(since))


BEFORE_A_SQUARE = {
    "stall": lambda simulation: simulation.vins.stall(),
    "restart": lambda simulation: simulation.vins.restart(),
    "jump": lambda simulation: simulation.vins.jump(),
    "imu-hole": lambda simulation: simulation.mavros.drop_imus(HOLE_S),
    "kill": lambda simulation: simulation.kill_nodes(),
    "backup-dead": lambda simulation: simulation.vins.die(),
    "backup-restart": lambda simulation: simulation.vins.restart(15),
    "backup-jump": lambda simulation: simulation.vins.jump(),
    "backup-runaway": lambda simulation: simulation.vins.run_away((0, 2, 0)),
    "backup-creep": lambda simulation: simulation.vins.run_away((0, 0.2, 0)),
}
# The acceleration in m/s², and the hole in the IMUs in which it begins.
FOR_GOOD = {
    "caught": ((0, 2, 0), 0),
    "slow": ((0, 0.5, 0), 0),
    "creep": ((0, 0.2, 0), 0),
    "crawl": ((0, 0.1, 0), 0),
    "climb": ((0, 0, -0.2), 0),
    "hole-in-hover": (ZERO, HOLE_S),
    "hole": ((0, 0.5, 0), HOLE_S),
}
CASES = {
    **{case: partial(square_after, case, fault) for case, fault in BEFORE_A_SQUARE.items()},
    "runaway": runaway,
    **{case: partial(runaway_for_good, case, *fault) for case, fault in FOR_GOOD.items()},
    "outage": partial(away, "outage", "stall", 20),
    "long-restart": partial(away, "long-restart", "restart", 6),
    "relatched": relatched,
    "dead": dead,
}
