"""Message objects without ROS, with defaults for the fields that are not given."""

import numpy as np
from rosbags.interfaces import Nodetype

from vins_mission_tf.offline.bags.messages import typestore_with


class RosbagsMessages:
    def make(self, msgtype, /, **fields):
        store = typestore_with(msgtype)
        defaults = {name: self._default(*about) for name, about in store.fielddefs[msgtype][1]}
        return store.types[msgtype](**defaults | fields)

    def serialise(self, message):
        msgtype = message.__msgtype__
        return bytes(typestore_with(msgtype).serialize_cdr(message, msgtype))

    def _default(self, kind, details):
        if kind is Nodetype.NAME:
            return self.make(details)
        if kind is Nodetype.BASE:
            return "" if details[0] == "string" else 0
        (element_kind, element), _ = details
        numbers = element_kind is Nodetype.BASE and element[0] != "string"
        return np.empty(0, element[0]) if numbers else []
