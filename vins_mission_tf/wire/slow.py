"""Messages that are sent only a few times a second. The host's own library serialises them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from ..samples import SECOND, Arrow, Diagnostics

ARROW_SHAFT, ARROW_HEAD = 0.02, 0.05  # m, their diameters
ARROW_LIFETIME_NS = SECOND // 2


class MessageLibrary(Protocol):
    """rclpy in a node, and rosbags in a replay."""

    def make(self, msgtype: str, /, **fields: object) -> Any:
        """A message object. The fields that are not given are zero or empty."""

    def byte(self, value: int) -> object:
        """The value as the library wants it in a field of type `byte`."""

    def serialise(self, message: Any) -> bytes: ...


def diagnostics(library: MessageLibrary) -> Callable[[Diagnostics], bytes]:
    make = library.make

    def encode(sample: Diagnostics) -> bytes:
        status = make(
            "diagnostic_msgs/msg/DiagnosticStatus",
            level=library.byte(sample.status.level),
            name=sample.name,
            message=sample.status.message,
            hardware_id="vins_mission_tf",
            values=[
                make("diagnostic_msgs/msg/KeyValue", key=key, value=str(value))
                for key, value in sample.status.values.items()
            ],
        )
        seconds, nanoseconds = divmod(sample.stamp, SECOND)
        stamp = make("builtin_interfaces/msg/Time", sec=seconds, nanosec=nanoseconds)
        header = make("std_msgs/msg/Header", stamp=stamp)
        array = make("diagnostic_msgs/msg/DiagnosticArray", header=header, status=[status])
        return library.serialise(array)

    return encode


def arrows(library: MessageLibrary, frame: str) -> Callable[[Sequence[Arrow]], bytes]:
    """Markers that move with their frame, and disappear unless they are sent again."""
    make = library.make
    origin = make("geometry_msgs/msg/Point")
    common = {
        "header": make("std_msgs/msg/Header", frame_id=frame),
        "pose": make(
            "geometry_msgs/msg/Pose", orientation=make("geometry_msgs/msg/Quaternion", w=1.0)
        ),
        "scale": make("geometry_msgs/msg/Vector3", x=ARROW_SHAFT, y=ARROW_HEAD),
        "lifetime": make("builtin_interfaces/msg/Duration", nanosec=ARROW_LIFETIME_NS),
        "frame_locked": True,
    }

    def marker(arrow: Arrow) -> Any:
        """A marker's `type` and `action` of zero mean "arrow" and "add"."""
        x, y, z = map(float, arrow.tip)
        r, g, b = map(float, arrow.colour)
        return make(
            "visualization_msgs/msg/Marker",
            ns=arrow.name,
            points=[origin, make("geometry_msgs/msg/Point", x=x, y=y, z=z)],
            color=make("std_msgs/msg/ColorRGBA", r=r, g=g, b=b, a=1.0),
            **common,
        )

    return lambda sample: library.serialise(
        make("visualization_msgs/msg/MarkerArray", markers=list(map(marker, sample)))
    )


ENCODERS: Mapping[str, Callable[..., Callable[[Any], bytes]]] = {
    "diagnostic_msgs/msg/DiagnosticArray": diagnostics,
    "visualization_msgs/msg/MarkerArray": arrows,
}
