"""Runs the aircraft's chains on streams of samples, and keeps all that they publish."""

from collections import defaultdict

import numpy as np

from vins_mission_tf.chains.aircraft import mission_chains
from vins_mission_tf.chains.alignment import AlignmentChain
from vins_mission_tf.offline.host import ReplayHost
from vins_mission_tf.offline.simulation import in_order

COSTLY = {
    "fast_odometry",
    "/tf",
    "/diagnostics",
    "path",
    "pose",
    "twist",
    "camera_pose",
    "checklist",
}


class Run:
    def __init__(self, settings, only=None, monotonic=False, quiet=False):
        """A `quiet` run listens to none of the outputs that are costly and say nothing new."""
        chains = [AlignmentChain(settings)] if quiet else mission_chains(settings)
        chains = [chain for chain in chains if only in (None, chain.name)]
        self.host = ReplayHost(chains)
        self.chains = {chain.name: chain for chain in chains}
        self.sent, self.sent_at = defaultdict(list), defaultdict(list)
        for port in self.host.outputs:
            name = port.topic.removeprefix("/mission/")
            if not (quiet and name in COSTLY):
                self.host.listen(port, self._keeper(name))
        self._receivers = defaultdict(list)
        self.stepped = 0
        """How far the computer's clock has stepped, which its monotonic clock has not."""
        for chain in chains if monotonic else ():
            chain.use_monotonic_clock(lambda: self.host.now - self.stepped)
        for port in self.host.inputs:
            self._receivers[port.topic].append(port.deliver)

    def _keeper(self, name):
        def keep(sample):
            self.sent[name].append(sample)
            self.sent_at[name].append(self.host.now)

        return keep

    def feed(self, streams):
        return self.feed_messages(in_order(streams))

    def feed_messages(self, messages):
        self.host.run(messages, self._receivers)
        return self

    def step_clock(self, step):
        """Time leaps between two messages, with no tick in between."""
        self.stepped += step
        self.host._tick(self.host.now + step)
        return self

    def events(self, *kinds):
        return [event for event in self.host.events if event.kind in kinds]

    def alarms(self):
        return self.events(
            "lost", "reset", "spike", "stale", "late", "runaway", "rotation", "drift"
        )

    def status(self, name="alignment_node"):
        return self.chains[name].status(self.host.now)

    def relatch(self):
        return self.chains["alignment_node"].services["mission/relatch"](self.host.now)

    def track(self, name="odometry"):
        """Seconds, positions, and velocities in M."""
        samples = self.sent[name]
        return (
            np.array([s.stamp / 1e9 for s in samples]),
            np.array([s.pose.p for s in samples]).reshape(-1, 3),
            np.array([s.pose.R.apply(s.linear) for s in samples]).reshape(-1, 3),
        )

    def acceleration(self, imu):
        samples = self.sent[f"{imu}/acceleration"]
        values = np.array([s.linear for s in samples]).reshape(-1, 3)
        return np.array([s.stamp / 1e9 for s in samples]), values
