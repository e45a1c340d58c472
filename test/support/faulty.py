"""Short flights with perfect sensors, to put one fault into."""

import numpy as np
from scipy.spatial.transform import Rotation as Scipy

from support.run import Run
from support.scene import Scene, ramp, seconds, stamp
from vins_mission_tf.offline.simulation.faults import rewritten
from vins_mission_tf.offline.simulation.sensors import ODOMETRY
from vins_mission_tf.samples import Arming


def cruise(imus=("flight",), **options):
    """Rests for 2 s, then flies east at 1 m/s. W, M and ENU are the same frame."""
    defaults = {
        "position": lambda t: np.outer(ramp(t, 2, 4), (1, 0, 0)),
        "duration": 9,
        "pose_of": "aircraft",
        "world": (Scipy.identity(), np.zeros(3)),
        "sensors": ("odometry", "attitude", *imus),
        "odometry_rate": 10,
    }
    return Scene(**defaults | options)


def put(data, at, *rewrites, topic=ODOMETRY):
    for rewrite in rewrites:
        data = data | {topic: list(rewritten(data, topic, stamp(at), rewrite)[topic])}
    return data


def armed_from(time):
    return {"/armed": [(stamp(t), Arming(t >= time, False)) for t in sorted({0, time, 5.5})]}


def fly(scene, data=None, **overrides):
    settings = scene.settings(**{"vins__gravity_aligned": True} | overrides)
    return Run(settings, "alignment_node").feed(data or scene.streams())


def kinds(run):
    return [event.kind for event in run.alarms()]


def worst_error(run, scene):
    """Of both pose outputs, in metres."""
    samples = run.sent["odometry"] + run.sent["fast_odometry"]
    truth = scene.position(seconds(np.array([sample.stamp for sample in samples])))
    return np.linalg.norm([sample.pose.p for sample in samples] - truth, axis=1).max()
