"""The floor:  pass_through.py SCENARIO

One process on our own loop sends each input's bytes, unread, to the topics that it would feed.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import rclpy
from scenarios import SCENARIOS, TYPES

from vins_mission_tf.nodes.loop import Loop
from vins_mission_tf.nodes.topics import message_class, qos
from vins_mission_tf.ports import INPUT_DEPTH, OUTPUT_DEPTH, Delivery

rclpy.init()
node = rclpy.create_node("pass_through")
loop, senders, sends = Loop(node), {}, {}
for source, targets in SCENARIOS[sys.argv[1]].routes():
    for topic in set(targets) - set(senders):
        publisher = node.create_publisher(message_class(TYPES[topic]), topic, OUTPUT_DEPTH)
        senders[topic] = loop.executor.sender(publisher)
    sends.setdefault(source, []).extend(senders[topic] for topic in targets)

for source, its_sends in sends.items():

    def forward(raw, its_sends=its_sends):
        for send in its_sends:
            send(raw)

    profile = qos(Delivery.BEST_EFFORT, INPUT_DEPTH)
    node.create_subscription(message_class(TYPES[source]), source, forward, profile, raw=True)
loop.run()
