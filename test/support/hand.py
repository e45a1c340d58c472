"""A hand on a controller, and the arm that it drives."""

import re

import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation as Scipy

from support import ROOT
from support.headset import HAND, Headset, row
from vins_mission_tf.vr_samples import TfLink, TfLinks

HOME, DOWN = (0.4, 0.0, 0.3), Scipy.from_euler("xyz", (180, 0, 20), degrees=True)
LOW, HIGH = (0.2, -0.3, 0.1), (0.7, 0.3, 0.6)
ROBOT = {"clutch": True, "robot_frame": "base", "workspace_min": LOW, "workspace_max": HIGH}
WITH_HOME = ROBOT | {"right_home_xyz": HOME, "right_home_rpy_deg": (180, 0, 20)}
WITH_TOOL = ROBOT | {"right_end_effector": "tool"}


def manuals_parameters(folder):
    manual = (ROOT / "docs/pico-arm.md").read_text()
    (folder / "arm.yaml").write_text(re.search(r"```yaml\n(.+?)```", manual, re.DOTALL)[1])
    return folder / "arm.yaml"


class Teleop(Headset):
    """A hand with a little tremor, and a robot whose `links` are sent with each packet."""

    def __init__(self, parameters, **more):
        super().__init__(**parameters | more)
        self.links = {("base", "tool"): (0.5, 0.1, 0.2, *DOWN.as_quat())}
        self.hand = np.array([0.3, 1.2, -0.4, 0, 0, 0])
        self.wait(1)

    def tf(self, links, static=False):
        now = self.host.now
        message = TfLinks([TfLink(0 if static else now, *link, r) for link, r in links.items()])
        self.chain.tf_inputs[static].deliver(message, now)

    def move(self, by=(0, 0, 0), turn=(0, 0, 0), frames=45, grip=1):
        for n in range(frames + 1):
            self.hand += np.array([*by, *turn]) / frames * (n > 0)
            self.tf(self.links)
            x, y, z = self.hand[:3]
            self.send(grip, **{HAND: row(x, y + self.frame % 2 * 1e-9, z, self.hand[3:])})

    def go_home(self):
        return self.chain.services["pico/home"](self.host.now)

    @property
    def targets(self):
        return self.sent["right_target"]

    def assert_at(self, position, rotation=DOWN, index=-1):
        p, R = self.targets[index].pose
        assert_allclose(p, position, atol=1e-6)
        assert (Scipy.from_quat(R) * rotation.inv()).magnitude() < 1e-6

    def assert_within_limits(self, speed=0.5, turn_rate=120):
        p = self.positions("right_target")
        R = Scipy.from_quat([target.pose.R for target in self.targets])
        dt = np.minimum(np.diff([target.stamp for target in self.targets]) / 1e9, 0.05)
        assert ((p >= LOW) & (p <= HIGH)).all()
        assert (np.linalg.norm(np.diff(p, axis=0), axis=1) <= speed * dt + 1e-9).all()
        assert (np.degrees((R[1:] * R[:-1].inv()).magnitude()) <= turn_rate * dt + 1e-6).all()
