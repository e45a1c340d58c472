"""A recording of pick-and-place episodes, with the inputs of `pico_node` and the robot's topics."""

import numpy as np
from rosbags.typesys import Stores, get_typestore

from support.rosbags_messages import RosbagsMessages
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.bags import BagWriter
from vins_mission_tf.samples import StampedPose, Transform, Transforms
from vins_mission_tf.vr_samples import Buttons, StampedButtons
from vins_mission_tf.wire import ENCODERS

START, RATE, PERIOD = 1_700_000_000 * 10**9, 90, 4  # ns; Hz; s from one episode to the next
BEGIN, END = 0.5, 3.5  # s into a period
TOOL = (0.4, 0.0, 0.3)
IMAGE, JOINTS = "sensor_msgs/msg/Image", "sensor_msgs/msg/JointState"


def lift(t):
    """Metres. The grip is held from 1 s to 3 s of each period."""
    return 0.1 * np.sin(np.pi * np.clip(t % PERIOD - 1, 0, 2) / 2) ** 2


def closed(t):
    return (t % PERIOD >= 1.5) & (t % PERIOD < 2.5)


def colour(t):
    """Red counts the seconds of a period; green and blue tell the channels apart."""
    return np.uint8([60 * (t % PERIOD), 200, 30])


def messages(endings, size=(48, 64)):
    """Rows of seconds, topic, type and bytes. An ending is keep, discard, lose or none."""
    library, types = RosbagsMessages(), get_typestore(Stores.ROS2_HUMBLE).types
    no_rates = dict.fromkeys(("velocity", "effort"), np.empty(0))

    def ours(topic, msgtype, sample):
        return topic, msgtype, ENCODERS[msgtype](*["vr"] * (topic != "/tf"))(sample)

    def theirs(topic, msgtype, **fields):
        fields["header"] = library.make("std_msgs/msg/Header")
        return topic, msgtype, library.serialise(types[msgtype](**fields))

    for n in range(len(endings) * PERIOD * RATE):
        t, stamp, ending = n / RATE, START + n * 10**9 // RATE, endings[n // (PERIOD * RATE)]
        phase, ends = t % PERIOD, END <= t % PERIOD < END + 0.1
        left = Buttons(primary=BEGIN <= phase < BEGIN + 0.1, secondary=ends and ending == "discard")
        keep = ends and ending in ("keep", "lose")
        right = Buttons(trigger=float(closed(t)), grip=float(1 <= phase <= 3), primary=keep)
        lost = ending == "lose" and 3.1 < phase < 3.2
        hand = Pose() if lost else Pose((0.3 + n % 2 * 1e-9, 1 + lift(t), 0.0))
        # The arm is a tenth of a second behind, and its driver flips the quaternion's sign.
        tool = Pose((*TOOL[:2], TOOL[2] + lift(t - 0.1)), Rotation((-1.0) ** (n // 100), 0, 0, 0))
        tf = Transforms.of(stamp, [Transform("base_link", "tool0", tool)])
        rows = [
            ours("/tf", "tf2_msgs/msg/TFMessage", tf),
            theirs(
                "/joint_states",
                JOINTS,
                name=["wrist", "elbow"],
                position=np.array([t, -t]),
                **no_rates,
            ),
            ours("/vr/left_joy", "sensor_msgs/msg/Joy", StampedButtons(stamp, left)),
            ours("/vr/right_joy", "sensor_msgs/msg/Joy", StampedButtons(stamp, right)),
            ours("/vr/right_controller", "geometry_msgs/msg/PoseStamped", StampedPose(stamp, hand)),
        ]
        if size and n % 3 == 0:
            shape = {"height": size[0], "width": size[1], "step": 3 * size[1], "is_bigendian": 0}
            data = np.tile(colour(t)[::-1], size[0] * size[1])
            rows.append(theirs("/wrist/image_raw", IMAGE, encoding="bgr8", data=data, **shape))
        yield from ((t, *row) for row in rows)


def write(path, rows):
    with BagWriter(path) as bag:
        for t, topic, msgtype, raw in rows:
            bag.topic(topic, msgtype)(START + round(t * RATE) * 10**9 // RATE, raw)
    return path
