"""A user's program: it waits for `mission/ready`, arms, and streams `mission/setpoint`."""

import math

from frames import LevelFrame, from_yaw, yaw_of
from geometry_msgs.msg import PoseStamped
from link import mavlink
from ros import BEST_EFFORT, SECOND, pose, stamp
from simulation import TICK
from std_msgs.msg import Bool, Header

HEIGHT = 1.5  # m
SETPOINT_PERIOD = 50_000  # µs
PATIENCE_S = 40


class GroundedError(Exception):
    """The flight cannot go on. The text is its result."""


class Pilot:
    def __init__(self, simulation):
        self._simulation, self.ready, self.goal = simulation, False, None
        # Takes a header, and publishes in the place of `goal`.
        self.program = None
        # The true mission frame, in ENU: the aircraft at its first take-off.
        self.mission = None
        # Where the aircraft truly was when it last had a pose.
        self.last_ready_at = None
        # From take-off until it asks for another mode.
        self.in_control = False
        self._frame = f"{simulation.flight.namespace}/mission".lstrip("/")
        self._publish = simulation.ros.publisher(PoseStamped, "mission/setpoint", 10)
        simulation.ros.subscribe(Bool, "mission/ready", self._on_ready, BEST_EFFORT)
        simulation.tickers.append(self._tick)

    def _on_ready(self, message):
        self.ready = message.data
        if self.ready:
            self.last_ready_at = self._simulation.aircraft.p

    def _tick(self, now):
        if now % SETPOINT_PERIOD:
            return
        header = Header(stamp=stamp(now), frame_id=self._frame)
        if self.program:
            self.program(header)
        elif self.goal:
            self.send_goal(header, self.goal)

    def send_goal(self, header, p):
        self._publish(PoseStamped(header=header, pose=pose(p, from_yaw(0.0))))

    @property
    def position(self):
        return self.mission.from_parent(self._simulation.aircraft.p)

    def wait_until_ready(self):
        if not self._simulation.wait(PATIENCE_S, until=lambda: self.ready):
            raise GroundedError("never ready")

    def take_off(self):
        simulation, aircraft = self._simulation, self._simulation.aircraft
        autopilot, link = simulation.autopilot, simulation.link
        self.wait_until_ready()
        self.mission = self.mission or LevelFrame(aircraft.p, yaw_of(aircraft.R))
        x, y, _ = self.position
        if autopilot.TAKES_OFF_ON_SETPOINTS:
            self.head_for(x, y)
        simulation.wait(2)
        self._insist(autopilot.follow_setpoints, lambda: autopilot.follows_setpoints, "no control")
        arm = mavlink.MAV_CMD_COMPONENT_ARM_DISARM
        self._insist(lambda: link.command(arm, 1), lambda: link.armed, "does not arm")
        if not autopilot.TAKES_OFF_ON_SETPOINTS:
            autopilot.take_off(HEIGHT)
        if not simulation.wait(PATIENCE_S, until=lambda: aircraft.p[2] > HEIGHT / 2):
            raise GroundedError("does not take off")
        self.head_for(x, y)
        self.in_control = True
        simulation.wait(3)

    def head_for(self, x, y):
        self.goal = (float(x), float(y), HEIGHT)

    def hold(self):
        self.in_control = False
        self._simulation.autopilot.hold()

    def land(self):
        """The set-points go on, as a script's would."""
        simulation, self.in_control = self._simulation, False
        self._insist(simulation.autopilot.land, lambda: not simulation.link.armed, "does not land")
        self.goal = None

    def carry(self, x, y, turn_deg, duration_s=5.0):
        """Lifts the aircraft, walks it that far east and north while turning, and sets it down."""
        simulation, steps, lift = self._simulation, round(duration_s * SECOND / TICK), 0.8
        for step in range(steps):
            phase = math.tau * (step + 0.5) / steps
            pace = (1 - math.cos(phase)) / duration_s
            climb = lift * math.pi * math.sin(phase) / duration_s
            simulation.aircraft.carry((x * pace, y * pace, climb), math.radians(turn_deg) * pace)
            simulation.wait(TICK / SECOND)
        simulation.aircraft.put_down()

    def _insist(self, request, granted, refusal):
        for _ in range(PATIENCE_S):
            request()
            if self._simulation.wait(1, until=granted):
                return
        raise GroundedError(refusal)
