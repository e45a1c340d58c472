"""A MAVLink connection that the autopilot opens to us, over UDP on loopback."""

import socket
from collections import defaultdict
from contextlib import suppress

from pymavlink.dialects.v20 import common as mavlink

LOOPBACK = "127.0.0.1"
# Both autopilots are system 1, component 1. MAVROS is component 191 of the same system.
TARGET, MAVROS = (1, 1), (1, 191)


class Link:
    def __init__(self):
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind((LOOPBACK, 0))
        self.port = self._socket.getsockname()[1]
        self._socket.setblocking(False)
        self._peer, self._handlers = None, defaultdict(list)
        self.mav = mavlink.MAVLink(self, *MAVROS)
        self.mav.robust_parsing = True
        self.latest, self.parameters = {}, {}
        self.on("PARAM_VALUE", self._on_parameter)

    def _on_parameter(self, message):
        self.parameters[message.param_id] = message

    def write(self, packet):
        if self._peer:
            self._socket.sendto(packet, self._peer)

    def on(self, kind, handler):
        self._handlers[kind].append(handler)

    def deliver(self):
        with suppress(BlockingIOError):
            while True:
                packet, self._peer = self._socket.recvfrom(65536)
                for message in self.mav.parse_buffer(packet) or ():
                    self.latest[message.get_type()] = message
                    for handler in self._handlers[message.get_type()]:
                        handler(message)

    def command(self, command, *parameters):
        self.mav.command_long_send(*TARGET, command, 0, *parameters, *[0] * (7 - len(parameters)))

    def stream(self, kind, hz):
        identifier = getattr(mavlink, f"MAVLINK_MSG_ID_{kind}")
        self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, identifier, 1e6 / hz)

    def set_mode(self, *custom_mode):
        flag = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        self.command(mavlink.MAV_CMD_DO_SET_MODE, flag, *custom_mode)

    @property
    def armed(self):
        heartbeat = self.latest.get("HEARTBEAT")
        return bool(heartbeat and heartbeat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
