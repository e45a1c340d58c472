"""Feeds the Pico chain with packets at 90 Hz, and keeps what it publishes."""

from collections import defaultdict

import numpy as np
from scipy.spatial.transform import Rotation as Scipy

from support.scene import stamp
from vins_mission_tf.chains.pico import PicoChain
from vins_mission_tf.offline.host import ReplayHost
from vins_mission_tf.settings import load_settings
from vins_mission_tf.vr_samples import Buttons, VrPacket

HAND = "right_controller"


def row(x, y, z, about=(0, 0, 0)):
    return np.array([[x, y, z, *Scipy.from_rotvec(np.radians(about)).as_quat()]])


class Headset:
    def __init__(self, steady_clock=None, **overrides):
        values = {f"pico.{key}": value for key, value in overrides.items()}
        self.chain = PicoChain(load_settings(None, {"pico.sdk": True} | values), steady_clock)
        self.buttons = {}
        self.host, self.frame, self.sent = ReplayHost([self.chain]), 0, defaultdict(list)
        for port in self.host.outputs:
            self.host.listen(port, self.sent[port.topic.removeprefix("/pico/")].append)

    def wait(self, frames):
        self.frame += frames
        self.host.advance(stamp(self.frame / 90))

    def send(self, grip=None, clock=None, header=0, **poses):
        self.wait(1)
        buttons = {} if grip is None else {"right": Buttons(grip=grip, **self.buttons)}
        packet = VrPacket(header or clock or self.host.now, poses, buttons, header)
        self.chain.direct.deliver(packet, self.host.now)

    def sweep(self, start, end, frames=45, grip=None, **others):
        for x in np.linspace(start, end, frames):
            self.send(grip, **{HAND: row(x, 1.2, -0.4)}, **others)

    def positions(self, name):
        return np.array([sample.pose.p for sample in self.sent[name]])

    def message(self):
        return self.chain.status(self.host.now).message

    def events(self, kind):
        return [event for event in self.host.events if event.kind == kind]
