"""Running `check`, and a bench recording to put mistakes into."""

import json
import shutil
from functools import cache

import numpy as np
import yaml

from support.cli import cli
from support.scene import rpy
from support.waving import Waving
from vins_mission_tf.offline.bags import BagWriter, open_bag
from vins_mission_tf.offline.simulation import streams

TRUE_MOUNT = rpy(0, 20, 0)
TRUE_XYZ = (0.15, 0.02, -0.04)


@cache
def bench(**options):
    """Lists of (receipt, sample) by topic, from 3 s of rest and 9 s of waving."""
    waving = Waving(**{"duration": 12, "imu_rate": 100, "mount_xyz": TRUE_XYZ, **options})
    return {topic: list(stream) for topic, stream in streams(waving).items()}


def check(bag, params, *arguments):
    result = cli("check", bag, "--params", params, "--json", *arguments)
    verdict = json.loads(result.out)
    assert (result.code, verdict["ok"]) == ((1, False) if verdict["findings"] else (0, True))
    return verdict


def kinds(verdict):
    return [finding["kind"] for finding in verdict["findings"]]


def params_with(folder, source, changes):
    shutil.copyfile(source / "vins.yaml", folder / "vins.yaml")
    own = {"alignment_node": {"ros__parameters": changes}}
    (folder / "params.yaml").write_text((source / "params.yaml").read_text() + yaml.safe_dump(own))
    return folder / "params.yaml"


def mount_error(verdict):
    return np.degrees((rpy(*verdict["mount_rpy_deg"]).inv() * TRUE_MOUNT).magnitude())


def assert_found(verdict, xyz, scale, within):
    error = np.subtract(verdict["mount_xyz"], xyz)
    assert np.linalg.norm(error) < within
    assert (np.abs(error) < 3 * np.array(verdict["mount_xyz_sigma"])).all()
    assert abs(verdict["scale"] - scale) < 3 * verdict["scale_sigma"] < 0.12


def renamed(source, path, names):
    with open_bag(source) as bag, BagWriter(path) as copy:
        for topic, receipt, raw in bag.messages(bag.topics):
            copy.topic(names.get(topic, topic), bag.topics[topic])(receipt, raw)
    return path


def without(data, topic):
    return {name: rows for name, rows in data.items() if name != topic}


def each(topic, change):
    return lambda data: data | {topic: [(r, change(s)) for r, s in data[topic]]}


def pose(change):
    return each("/odometry", lambda s: s._replace(pose=change(s.pose), linear=None))


def shifted(seconds, *topics):
    def shift(data):
        for topic in topics:
            data = each(topic, lambda s: s._replace(stamp=s.stamp + round(seconds * 1e9)))(data)
        return data

    return shift
