"""One boot of an autopilot, its aircraft, VINS, MAVROS and the nodes, all on one clock.

The clock waits for every process, so a busy computer makes a flight slower and no worse.
"""

import time
from pathlib import Path
from random import Random

import px4_dds
import yaml
from ardupilot import ArduPilot
from frames import LevelFrame
from link import TARGET, Link, mavlink
from mavros import HAS_MESSAGES, Mavros
from parameters import confirm_parameters
from processes import PATIENCE_S, ROOT, Nodes, wait_until_idle
from px4 import Px4
from quadrotor import Quadrotor
from ros import BOOT, SECOND, Ros
from vins import Vins
from wind import Wind

HERE = Path(__file__).resolve().parent
TICK = 10_000  # µs between exchanges with ROS
# The nodes' timers run on the wall clock, so they would fall behind a much faster one.
MAX_SPEED = 3
# Starting a process takes real time, which the aircraft must fly through.
RESTART = 5 * SECOND
MAX_LAG_S = 0.25
AUTOPILOTS = {"px4": Px4, "ardupilot": ArduPilot}
# VINS on the flight controller's IMU.
RIG = {
    "vins.topic": "odometry",
    "vins.config": str(ROOT / "config/calibration/forward_camera_on_flight_imu.yaml"),
    "mount.from_vins": True,
    "camera_imu.topic": "",
}
BACKUP_WORLD = LevelFrame((5.0, -3.0, -1.0), 1.2)
# What the nodes ask MAVROS for, beside the autopilot's `STREAMS`.
WITNESS_STREAMS = (("SCALED_PRESSURE", 10), ("GPS_RAW_INT", 5), ("EXTENDED_SYS_STATE", 5))


def our_nodes(flight):
    link = {"autopilot.feed": "mavros"}
    if flight.agent:
        link = {
            "autopilot.feed": "px4",
            "attitude.topic": px4_dds.topic(flight, "out/vehicle_attitude"),
            "flight_imu.topic": px4_dds.topic(flight, "out/sensor_combined"),
        }
    file = Path("aircraft.yaml").absolute()
    file.write_text(yaml.dump({"/**": {"ros__parameters": RIG | link | flight.settings}}))
    sim_time = "false" if flight.real_time else "true"
    return Nodes("mission.launch.py", sim_time, params=file, namespace=flight.namespace)


FEEDS = {
    "ours": our_nodes,
    "dds": our_nodes,
    "plain": lambda _: Nodes(HERE / "bridge.launch.py", aligned="false"),
    "aligned": lambda _: Nodes(HERE / "bridge.launch.py", aligned="true"),
}


class Simulation:
    def __init__(self, flight):
        random, self.now, self._killed_at = Random(flight.heading_deg), 0, None
        self.ros, self.link, self._throttles = Ros(flight.namespace), Link(), [0.0] * 4
        self.flight, kind = flight, AUTOPILOTS[flight.autopilot]
        # Its own random numbers, so that every feed meets the same gusts.
        self._wind = Wind(flight.wind, Random(flight.heading_deg))
        # True if a restart ran ahead of the flight, and so seemed quicker than it is.
        self.fell_behind = False
        self.aircraft = Quadrotor(flight.yaw, random)
        self.vins = Vins(self.ros, self.aircraft, random, flight.scale)
        pose_frame = getattr(mavlink, f"MAV_FRAME_{flight.pose_frame}")
        self.mavros = Mavros(self.ros, self.link, pose_frame, kind.value_of)
        self.tickers = [self.mavros.tick, self.vins.tick]
        self.nodes = FEEDS[flight.feed](flight)
        give_up = time.monotonic() + PATIENCE_S
        while not self.ros.has_subscriber("odometry"):
            starting = self.nodes.running and time.monotonic() < give_up
            assert starting, "the nodes did not start; see nodes.log"
            time.sleep(0.1)
        self.autopilot = kind(flight, self.link, random)

    def boot(self):
        """As on an aircraft, the autopilot is up before VINS."""
        booted = self.wait(PATIENCE_S, until=lambda: "HEARTBEAT" in self.link.latest)
        assert booted, "the autopilot did not start; see autopilot.log"
        self.autopilot.prepare(self.wait)
        confirm_parameters(self.autopilot.parameters, self._read_parameter)
        self.link.mav.param_request_list_send(*TARGET)
        flight = self.flight
        if flight.real_time:
            self.wait(PATIENCE_S, until=lambda: self._behind_real_time_s() < TICK / SECOND)
        if flight.agent:
            px4_dds.start_agent(flight)
            self.wait(px4_dds.CONNECTING_S)
            # For the recorder alone.
            self.link.stream("LOCAL_POSITION_NED", 10)
        elif flight.by_hand or flight.feed != "ours" or not HAS_MESSAGES:
            for kind, hz in self.autopilot.STREAMS + WITNESS_STREAMS:
                self.link.stream(kind, hz)
                self.wait(0.1)
        self.wait(3)
        self.vins.restart()
        if topic := flight.settings.get("backup.topic"):
            backup = Vins(self.ros, self.aircraft, Random(0), 1.0, topic)
            backup.start_in(BACKUP_WORLD)
            self.tickers.append(backup.tick)
        self.wait(4)
        self.autopilot.set_origin()

    def _read_parameter(self, name):
        self.link.mav.param_request_read_send(*TARGET, name.encode(), -1)
        if not self.wait(5, until=lambda: name in self.link.parameters):
            return None
        return self.autopilot.value_of(self.link.parameters[name])

    def kill_nodes(self):
        self.nodes.kill()
        self._killed_at = self.now

    def wait(self, seconds, until=lambda: False):
        """Returns whether `until` came true in that time."""
        end = self.now + seconds * SECOND
        while self.now < end and not until():
            self._tick()
        return until()

    def _tick(self):
        earliest_end, step = time.monotonic() + TICK / SECOND / MAX_SPEED, self.autopilot.STEP
        if self.aircraft.p[2] > 0:
            self.aircraft.wind = self._wind.step(TICK / SECOND)
        for _ in range(TICK // step):
            self.now += step
            self.aircraft.step(self._throttles, step / SECOND)
            self._throttles = self.autopilot.exchange(self.now, self.aircraft)
        if not self.flight.real_time:
            self.ros.set_clock(self.now)
        for tick in self.tickers:
            tick(self.now)
        time.sleep(max(earliest_end - time.monotonic(), 0))
        if self.flight.real_time:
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
        while (lag_s := self.nodes.seconds_since_kill() - flown_s) < 0:
            time.sleep(0.002)
        self.fell_behind |= lag_s > MAX_LAG_S
