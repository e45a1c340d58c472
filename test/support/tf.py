"""TF messages for the live tests."""

from geometry_msgs.msg import TransformStamped


def link(parent, child, position, stamp=0, quaternion=(0, 0, 0, 1)):
    message = TransformStamped(child_frame_id=child)
    header, p, q = message.header, message.transform.translation, message.transform.rotation
    header.frame_id, (header.stamp.sec, header.stamp.nanosec) = parent, divmod(stamp, 10**9)
    p.x, p.y, p.z, q.x, q.y, q.z, q.w = map(float, (*position, *quaternion))
    return message
