"""One boot of an autopilot, its aircraft, VINS, MAVROS and the nodes, all on one clock.

The clock waits for every process, so a busy computer makes a flight slower and no worse.
"""

import time
from pathlib import Path
from random import Random

import px4_dds
from ardupilot import ArduPilot
from link import TARGET, Link, mavlink
from mavros import Mavros
from parameters import confirm_parameters
from processes import PATIENCE_S, Nodes, wait_until_idle
from px4 import Px4
from quadrotor import Quadrotor
from ros import BOOT, SECOND, Ros
from vins import Vins

HERE = Path(__file__).resolve().parent
TICK = 10_000  # µs between exchanges with ROS
# The nodes' timers run on the wall clock, so they would fall behind a much faster one.
MAX_SPEED = 3
# Starting a process takes real time, which the aircraft must fly through.
RESTART = 5 * SECOND
MAX_LAG_S = 0.25
AUTOPILOTS = {"px4": Px4, "ardupilot": ArduPilot}
FEEDS = {
    "ours": lambda: Nodes("mission.launch.py", params=HERE / "aircraft.yaml"),
    "dds": lambda: Nodes("mission.launch.py", "false", params=HERE / "aircraft_dds.yaml"),
    "plain": lambda: Nodes(HERE / "bridge.launch.py", aligned="false"),
    "aligned": lambda: Nodes(HERE / "bridge.launch.py", aligned="true"),
}


class Simulation:
    def __init__(self, flight):
        random, self.now, self._killed_at = Random(flight.heading_deg), 0, None
        self.ros, self.link, self._throttles = Ros(), Link(), [0.0] * 4
        self.agent = flight.agent
        # True if a restart ran ahead of the flight, and so seemed quicker than it is.
        self.fell_behind = False
        self.aircraft = Quadrotor(flight.yaw, random)
        self.vins = Vins(self.ros, self.aircraft, random)
        mavros = Mavros(self.ros, self.link, getattr(mavlink, f"MAV_FRAME_{flight.pose_frame}"))
        self.tickers = [mavros.tick, self.vins.tick]
        self._nodes = FEEDS[flight.feed]()
        give_up = time.monotonic() + PATIENCE_S
        while not self.ros.has_subscriber("odometry"):
            assert time.monotonic() < give_up, "the nodes did not start; see nodes.log"
            time.sleep(0.1)
        kind = AUTOPILOTS[flight.autopilot]
        self.autopilot = kind(flight.binary, flight.parameters, self.link, random)

    def boot(self):
        """As on an aircraft, the autopilot is up before VINS."""
        booted = self.wait(PATIENCE_S, until=lambda: "HEARTBEAT" in self.link.latest)
        assert booted, "the autopilot did not start; see autopilot.log"
        self.autopilot.prepare(self.wait)
        confirm_parameters(self.autopilot.parameters, self._read_parameter)
        if self.agent:
            self.wait(PATIENCE_S, until=lambda: self._behind_real_time_s() < TICK / SECOND)
            px4_dds.start_agent(self.agent)
            self.wait(px4_dds.TIME_SYNC_S)
        self.vins.restart()
        self.wait(4)
        self.autopilot.set_origin()

    def _read_parameter(self, name):
        def answered():
            return getattr(self.link.latest.get("PARAM_VALUE"), "param_id", None) == name

        self.link.mav.param_request_read_send(*TARGET, name.encode(), -1)
        if not self.wait(5, until=answered):
            return None
        return self.autopilot.value_of(self.link.latest["PARAM_VALUE"])

    def kill_nodes(self):
        self._nodes.kill()
        self._killed_at = self.now

    def wait(self, seconds, until=lambda: False):
        """Returns whether `until` came true in that time."""
        end = self.now + seconds * SECOND
        while self.now < end and not until():
            self._tick()
        return until()

    def _tick(self):
        earliest_end, step = time.monotonic() + TICK / SECOND / MAX_SPEED, self.autopilot.STEP
        for _ in range(TICK // step):
            self.now += step
            self.aircraft.step(self._throttles, step / SECOND)
            self._throttles = self.autopilot.exchange(self.now, self.aircraft)
        self.ros.set_clock(self.now)
        for tick in self.tickers:
            tick(self.now)
        time.sleep(max(earliest_end - time.monotonic(), 0))
        if self.agent:
            self._keep_real_time()
        elif self._killed_at and self.now - self._killed_at < RESTART:
            self._keep_pace_with_restart()
        else:
            wait_until_idle()
        self.ros.deliver()

    def _behind_real_time_s(self):
        return time.time() - (BOOT + self.now) / SECOND

    def _keep_real_time(self):
        time.sleep(max(-self._behind_real_time_s(), 0))
        self.fell_behind |= self.aircraft.p[2] > 0.1 and self._behind_real_time_s() > MAX_LAG_S

    def _keep_pace_with_restart(self):
        flown_s = (self.now - self._killed_at) / SECOND
        while (lag_s := self._nodes.seconds_since_kill() - flown_s) < 0:
            time.sleep(0.002)
        self.fell_behind |= lag_s > MAX_LAG_S
