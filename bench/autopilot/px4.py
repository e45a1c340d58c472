"""PX4 in lockstep: it gets simulated sensors over MAVLink, and answers each set with throttles."""

import atexit
import math
import socket
import struct
from pathlib import Path
from select import select

import px4_dds
from frames import inverse, rotate, swap_body, swap_world
from link import LOOPBACK, TARGET, mavlink
from parameters import read_parameters
from processes import PATIENCE_S, ROOT, start, wait_until_idle

OWN_PORT = 14580  # and up, one for each aircraft
EARTH_FIELD = (0.0, 0.21, -0.43)  # gauss, ENU
SEA_LEVEL_HPA, HPA_PER_METRE = 1013.25, 0.12
BAROMETER_DRIFT = 0.01  # m/s, as while it warms up
FIELD_NOISE, PRESSURE_NOISE = 0.002, 0.01  # gauss, hPa
IMU_ONLY, ALL_SENSORS = 0b11_1111, 0b1_1011_1111_1111
SLOW_SENSOR_PERIOD = 20_000  # µs
ANSWER_WAIT_S = 0.1
MAX_SILENCE = 1_000_000  # µs
POSITION, OFFBOARD, AUTO, AUTO_LAND = 3, 6, 4, 6
FIX_PERIOD, STICK_PERIOD = 200_000, 50_000  # µs
FIX_NOISE, FIX_SPEED_NOISE = 0.3, 0.1  # m, m/s
LATITUDE, METRES_PER_DEGREE = 47.4, 111_200
MID_THROTTLE = 500


class Px4:
    FILE = ROOT / "config/autopilot/px4.params"
    STEP = 5000  # µs
    TAKES_OFF_ON_SETPOINTS = True
    STREAMS = (("ATTITUDE_QUATERNION", 50), ("HIGHRES_IMU", 200), ("LOCAL_POSITION_NED", 30))

    def __init__(self, flight, link, random):
        self._flight, self._link, self._random = flight, link, random
        self._throttles, self._answered_at = [0.0] * 4, None
        self.parameters = read_parameters(self.FILE)
        self.parameters |= ({"COM_RC_IN_MODE": 1} if flight.radio else {}) | flight.parameters
        if flight.agent and not flight.real_time:
            self.parameters["UXRCE_DDS_SYNCT"] = 0
        Path("etc").mkdir()
        # PX4 names a lock in /tmp after its instance. No two live namespaces share this number.
        instance = Path("/proc/self/ns/net").stat().st_ino % 2**20 * 1000 + flight.number
        for leftover in (f"/tmp/px4_lock-{instance}", f"/tmp/px4-sock-{instance}"):
            atexit.register(Path(leftover).unlink, missing_ok=True)
        with socket.create_server((LOOPBACK, 0)) as server:
            self._write_script(server.getsockname()[1])
            script = Path(__file__).with_name("px4_start.sh")
            start([flight.binary, "-d", "-i", instance, "-s", script], "autopilot.log")
            server.settimeout(PATIENCE_S)
            self._socket, _ = server.accept()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._mav = mavlink.MAVLink(self._socket.makefile("wb", buffering=0))

    def _write_script(self, simulator_port):
        flight = self._flight
        variables = {
            "SIMULATOR_PORT": simulator_port,
            "OWN_PORT": OWN_PORT + flight.number,
            "LINK_PORT": self._link.port,
            "AGENT_PORT": px4_dds.AGENT_PORT + flight.number if flight.agent else "",
            "DDS_NAMESPACE": px4_dds.namespace(flight),
        }
        lines = [f"{name}={value}" for name, value in variables.items()]
        lines += [f"param set {name} {value}" for name, value in self.parameters.items()]
        Path("flight.sh").write_text("\n".join(lines))

    def exchange(self, now, aircraft):
        if self._flight.gnss and now % FIX_PERIOD == 0:
            self._send_fix(now, aircraft)
        if self._flight.radio and now % STICK_PERIOD == 0:
            self._link.mav.manual_control_send(TARGET[0], 0, 0, MID_THROTTLE, 0, 0)
        self._send_sensors(now, aircraft)
        # PX4 does not answer while it starts, and now and then it skips an answer later.
        started = self._answered_at and "HEARTBEAT" in self._link.latest
        if not self._has_sent(ANSWER_WAIT_S if started else 0):
            wait_until_idle()
        while self._has_sent(0) and (packet := self._socket.recv(4096)):
            for message in self._mav.parse_buffer(packet) or ():
                if message.get_type() == "HIL_ACTUATOR_CONTROLS":
                    self._throttles, self._answered_at = message.controls[:4], now
        if started and now - self._answered_at > MAX_SILENCE:
            raise ConnectionError("PX4 has stopped; see autopilot.log")
        return self._throttles

    def _has_sent(self, timeout_s):
        return bool(select([self._socket], [], [], timeout_s)[0])

    def _send_sensors(self, now, aircraft):
        (force, rate), gauss = aircraft.imu(), self._random.gauss
        field = [gauss(b, FIELD_NOISE) for b in rotate(inverse(aircraft.R), EARTH_FIELD)]
        height = aircraft.p[2] + BAROMETER_DRIFT * now / 1e6
        self._mav.hil_sensor_send(
            now,
            *swap_body(force),
            *swap_body(rate),
            *swap_body(field),
            abs_pressure=gauss(SEA_LEVEL_HPA - HPA_PER_METRE * height, PRESSURE_NOISE),
            diff_pressure=0.0,
            pressure_alt=height,
            temperature=20.0,
            fields_updated=IMU_ONLY if now % SLOW_SENSOR_PERIOD else ALL_SENSORS,
        )

    def _send_fix(self, now, aircraft):
        gauss = self._random.gauss
        east, north, up = (gauss(value, FIX_NOISE) for value in aircraft.p)
        v = [gauss(value, FIX_SPEED_NOISE) for value in swap_world(aircraft.v)]
        latitude = LATITUDE + north / METRES_PER_DEGREE
        longitude = east / METRES_PER_DEGREE / math.cos(math.radians(LATITUDE))
        place = round(latitude * 1e7), round(longitude * 1e7), round(up * 1000)
        speeds_cm = [round(100 * speed) for speed in (math.hypot(*v[:2]), *v)]
        course = round(100 * math.degrees(math.atan2(v[1], v[0]))) % 36000
        fix, accuracies_cm = mavlink.GPS_FIX_TYPE_3D_FIX, (100, 150)
        self._mav.hil_gps_send(now, fix, *place, *accuracies_cm, *speeds_cm, course, 14)

    def prepare(self, wait):
        # Time sync needs 500 round trips, which take 50 s at the usual 10 Hz.
        self._link.stream("TIMESYNC", 100)
        wait(6)
        self._link.stream("TIMESYNC", 10)

    def set_origin(self):
        """PX4 flies without one."""

    @staticmethod
    def value_of(parameter):
        """PX4 sends an integer's bytes in the place of a float's."""
        if parameter.param_type == mavlink.MAV_PARAM_TYPE_INT32:
            return struct.unpack("<i", struct.pack("<f", parameter.param_value))[0]
        return parameter.param_value

    def set_parameter(self, name, value):
        kind = self._link.parameters[name].param_type
        if kind == mavlink.MAV_PARAM_TYPE_INT32:
            (value,) = struct.unpack("<f", struct.pack("<i", int(value)))
        self._link.mav.param_set_send(*TARGET, name.encode(), value, kind)

    def hold(self):
        self._link.set_mode(POSITION)

    def follow_setpoints(self):
        self._link.set_mode(OFFBOARD)

    @property
    def follows_setpoints(self):
        return self._link.latest["HEARTBEAT"].custom_mode >> 16 == OFFBOARD

    def land(self):
        self._link.set_mode(AUTO, AUTO_LAND)
