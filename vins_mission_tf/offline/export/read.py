"""Reads what the robot was sent and what it did."""

import json
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from ... import wire
from ...chains.pico import PicoChain
from ...chains.tf_tree import TfError, TfTree
from ...ports import Output
from ...vr_samples import Episode, TfLinks
from ...wire.pico_tf import tf_message
from ..bags import Recording
from ..host import Receiver, ReplayHost
from ..progress import with_progress
from .session import ACTION, IMAGES, STATE, Session

JOINT_STATE = "sensor_msgs/msg/JointState"
UNREADABLE = (SerdeError, struct.error, AssertionError, LookupError, TypeError, ValueError)
_types = cache(get_typestore)


def decode(raw: bytes, msgtype: str) -> Any:
    return _types(Stores.ROS2_HUMBLE).deserialize_cdr(raw, msgtype)


def read_session(bag: Recording, chain: PicoChain, joints: str, cameras: list[str]) -> Session:
    setups = [arm.setup for arm in chain.arms.values() if arm.setup.end_effector]
    tools = {(STATE, f"{setup.side}_end_effector"): setup for setup in setups}
    session, tree = Session([*tools, *((IMAGES, topic) for topic in cameras)]), TfTree(())

    def on_tf(add: Callable[[TfLinks, int], None], raw: bytes, now: int) -> None:
        add(TfLinks([link._replace(stamp=now) for link in tf_message(raw).links]), now)
        for key, setup in tools.items():
            with suppress(TfError):
                p, R = tree.look_up(setup.robot_frame, setup.end_effector, now)
                session.add(key, now, p + R)

    def on_joints(raw: bytes, now: int) -> None:
        message = decode(raw, JOINT_STATE)
        for name, position in zip(message.name, message.position.tolist(), strict=False):
            session.add((STATE, f"{name}.pos"), now, (position,))

    def on_image(key: tuple[str, str], raw: bytes, now: int) -> None:
        session.add(key, now, (len(session.times[key]),))

    def on_target(name: str, raw: bytes, now: int) -> None:
        rows: Any = wire.pico.pose_stamped(raw, "head").poses["head"]
        session.add((ACTION, name), now, rows[0])

    def on_gripper(name: str, raw: bytes, now: int) -> None:
        session.add((ACTION, name), now, decode(raw, "std_msgs/msg/Float64MultiArray").data)

    def on_mark(raw: bytes, now: int) -> None:
        session.marks.append((now, Episode(**json.loads(decode(raw, "std_msgs/msg/String").data))))

    ours: dict[Output[Any], Receiver] = {chain.episodes.output: on_mark}
    for side, controller in chain.controllers.items():
        if arm := chain.arms.get(side):
            session.add((ACTION, arm.name), 0, arm.target.pose.p + arm.target.pose.R)
            ours[arm.output] = partial(on_target, arm.name)
        if controller.gripper.open:
            session.add((ACTION, f"{side}_gripper"), 0, controller.gripper.open)
            ours[controller.gripper.output] = partial(on_gripper, f"{side}_gripper")
    others: dict[str, Receiver] = {t: partial(on_image, (IMAGES, t)) for t in cameras}
    others |= {"/tf": partial(on_tf, tree.add), "/tf_static": partial(on_tf, tree.add_static)}
    _run(bag, chain, ours, others | {joints: on_joints})
    return session


def _run(
    bag: Recording, chain: PicoChain, ours: dict[Output[Any], Receiver], others: dict[str, Receiver]
) -> None:
    """The chain's outputs are read from the recording; or, if it has only inputs, replayed."""

    def receive(topic: str, take: Receiver, raw: bytes, now: int) -> None:
        try:
            take(raw, now)
        except UNREADABLE:
            bag.note(f"{topic} has messages that cannot be read; they are skipped")

    marks = chain.episodes.output.topic
    replay = marks not in bag.topics and any(port.topic in bag.topics for port in chain.sources)
    host = ReplayHost([chain] if replay else [])
    for port, take in ours.items():
        if replay:
            bag.note(f"{marks} was not recorded, so episodes and actions are those of a replay")
            encode = wire.ENCODERS[port.msgtype](*port.frames)
            host.listen(port, partial(lambda take, to, s: take(to(s), host.now), take, encode))
        elif port.topic not in bag.topics:
            raise bag.error(f"{port.topic} must be recorded")
        else:
            others[port.topic] = take
    receivers = host.receivers(bag)
    for topic, take in others.items():
        receivers[topic].append(partial(receive, topic, take))
    host.run(with_progress(bag.messages(receivers), "export", bag.start, bag.end), receivers)
