"""ArduCopter in lockstep, through its JSON back end. It simulates its own compass and barometer."""

import json
import socket
import struct
from pathlib import Path

from frames import swap_attitude, swap_body, swap_world
from link import LOOPBACK, TARGET, mavlink
from parameters import read_parameters
from processes import PATIENCE_S, ROOT, start

SIMULATOR_PORT = 9002
SERVOS = struct.Struct("<4xI4H")  # The frame's number, and four pulse widths in µs.
LATITUDE, LONGITUDE, ALTITUDE = 47.4, 8.5, 400  # degrees, and metres above the sea
GUIDED, LAND, BRAKE = 4, 9, 17


class ArduPilot:
    FILE = ROOT / "config/autopilot/ardupilot.parm"
    STEP = 1250  # µs. It wants two IMU samples for each turn of its 400 Hz loop.
    TAKES_OFF_ON_SETPOINTS = False
    STREAMS = (("ATTITUDE", 50), ("RAW_IMU", 200), ("LOCAL_POSITION_NED", 30))

    def __init__(self, flight, link, random):
        self._link, self._frame = link, -1
        self.parameters = read_parameters(self.FILE)
        self.parameters |= ({"GPS1_TYPE": 1} if flight.gnss else {}) | flight.parameters
        airframe = read_parameters(Path(__file__).with_name("ardupilot_airframe.parm"))
        Path("defaults.parm").write_text(
            "".join(f"{name},{value}\n" for name, value in (airframe | self.parameters).items())
        )
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind((LOOPBACK, SIMULATOR_PORT))
        self._socket.settimeout(PATIENCE_S)
        options = {
            "model": f"JSON:{LOOPBACK}",
            "home": f"{LATITUDE},{LONGITUDE},{ALTITUDE},0",
            "defaults": "defaults.parm",
            "serial0": f"udpclient:{LOOPBACK}:{link.port}",
            "speedup": 100,
        }
        start(
            [flight.binary, *(f"--{name}={value}" for name, value in options.items())],
            "autopilot.log",
        )
        link.on("STATUSTEXT", lambda message: print("ArduPilot:", message.text))
        self._receive_throttles()

    def exchange(self, now, aircraft):
        force, rate = aircraft.imu()
        state = {
            # ArduPilot rounds each step down to a microsecond, so each is made a little longer.
            "timestamp": now * 1.0000001e-6,
            "imu": {"gyro": swap_body(rate), "accel_body": swap_body(force)},
            "position": swap_world(aircraft.p),
            "quaternion": swap_attitude(aircraft.R),
            "velocity": swap_world(aircraft.v),
        }
        self._socket.sendto(f"\n{json.dumps(state, separators=(',', ':'))}\n".encode(), self._peer)
        return self._receive_throttles()

    def _receive_throttles(self):
        while True:
            packet, self._peer = self._socket.recvfrom(256)
            frame, *pulses = SERVOS.unpack_from(packet)
            # It repeats itself when kept waiting.
            if frame != self._frame:
                self._frame = frame
                return [max(pulse - 1000, 0) / 1000 for pulse in pulses]

    def prepare(self, wait):
        wait(5)

    def set_origin(self):
        """Its height at this moment is added to ours from then on, so the feed comes first."""
        origin = round(LATITUDE * 1e7), round(LONGITUDE * 1e7), ALTITUDE * 1000
        self._link.mav.set_gps_global_origin_send(TARGET[0], *origin)

    @staticmethod
    def value_of(parameter):
        return parameter.param_value

    def set_parameter(self, name, value):
        kind = self._link.parameters[name].param_type
        self._link.mav.param_set_send(*TARGET, name.encode(), value, kind)

    def hold(self):
        self._link.set_mode(BRAKE)

    def follow_setpoints(self):
        self._link.set_mode(GUIDED)

    @property
    def follows_setpoints(self):
        return self._link.latest["HEARTBEAT"].custom_mode == GUIDED

    def take_off(self, height):
        self._link.command(mavlink.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, 0, 0, 0, height)

    def land(self):
        self._link.set_mode(LAND)
