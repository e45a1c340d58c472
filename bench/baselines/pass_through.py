"""The floor: each input's bytes go unread to the topics that it would feed, on our own loop."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import rclpy
from scenarios import ROUTES, TYPES

from vins_mission_tf.nodes.loop import Loop, raw_publish
from vins_mission_tf.nodes.topics import INPUT_DEPTH, OUTPUT_DEPTH, message_class, qos
from vins_mission_tf.ports import Delivery

rclpy.init()
node = rclpy.create_node(f"{sys.argv[1]}_node")
loop, publishers = Loop(node), {}
for source, targets in ROUTES[sys.argv[1]].items():
    for topic in targets:
        if topic not in publishers:
            kind = message_class(TYPES[topic])
            publishers[topic] = raw_publish(node.create_publisher(kind, topic, OUTPUT_DEPTH))

    def forward(raw, sends=tuple(publishers[topic] for topic in targets)):
        for send in sends:
            send(raw)

    profile = qos(Delivery.BEST_EFFORT, INPUT_DEPTH)
    node.create_subscription(message_class(TYPES[source]), source, forward, profile, raw=True)
loop.run()
