"""A camera's topic as one video for each episode."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from ...chains.tf_tree import MAX_AGE_NS
from ...errors import InputError
from ...geometry import Array
from ..bags import Recording
from .read import UNREADABLE, decode

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
# For each of ROS's encodings: FFmpeg's name, and the bytes of a pixel.
FORMATS = {"rgb8": ("rgb24", 3), "bgr8": ("bgr24", 3), "rgba8": ("rgba", 4), "bgra8": ("bgra", 4)}
FORMATS |= {"mono8": ("gray", 1), "yuv422_yuy2": ("yuyv422", 2)}
# A learner reads frames at random, so every second one is a key frame, as in LeRobot's own videos.
X264 = {"g": "2", "crf": "23", "preset": "veryfast"}
PIXELS_A_SIDE = 8  # of each frame go into the statistics


def _picture(raw: bytes, msgtype: str) -> Any:
    """Rows of RGB pixels, or None."""
    try:
        image = decode(raw, msgtype)
        if msgtype == COMPRESSED:
            data = image.data.tobytes()
            codec: Any = av.CodecContext.create("png" if data[1:4] == b"PNG" else "mjpeg", "r")
            return codec.decode(av.Packet(data))[0].to_ndarray(format="rgb24")
        name, size = FORMATS[image.encoding]
        rows = image.data.reshape(image.height, image.step)[:, : image.width * size]
        pixels = rows.reshape(image.height, image.width, size) if size > 1 else rows
        return av.VideoFrame.from_ndarray(pixels, name).to_ndarray(format="rgb24")
    except (*UNREADABLE, av.FFmpegError):
        return None


def find_cameras(recording: Recording, chosen: list[str] | None) -> list[str]:
    """By default every camera that gives a picture, and not its compressed copy as well."""
    found = [topic for topic, kind in recording.topics.items() if kind in (RAW, COMPRESSED)]
    unique = [t for t in found if not (t.endswith("/compressed") and t.rpartition("/")[0] in found)]
    cameras = []
    for topic in sorted(set(unique if chosen is None else chosen)):
        first = next(recording.messages([topic]), None) if topic in found else None
        problem = f"{topic} has no image in JPEG, PNG, {', '.join(FORMATS)}"
        if first and _picture(first[2], recording.topics[topic]) is not None:
            cameras.append(topic)
        elif chosen:
            raise recording.error(f"--cameras: {problem}")
        else:
            recording.note(f"{problem}; it gives no video")
    return cameras


def pictures(recording: Recording, topic: str, numbers: Array) -> Iterator[Any]:
    """The pictures of the topic's messages with these numbers, which never fall."""
    wanted, shown, shown_at = Counter(map(int, numbers)), None, 0
    for number, (_, receipt, raw) in enumerate(recording.messages([topic])):
        if number not in wanted:
            continue
        if (picture := _picture(raw, recording.topics[topic])) is not None:
            shown, shown_at = picture, receipt
        elif shown is None or receipt - shown_at > MAX_AGE_NS:
            raise InputError(f"{topic}: image {number} cannot be read; choose other --cameras")
        else:
            recording.note(f"{topic} has images that cannot be read; the last one is repeated")
        yield from [shown] * wanted[number]


def write_video(path: Path, frames: Iterator[Any], fps: int) -> tuple[dict[str, Any], Array]:
    """Returns its description as a feature, and some of its pixels, from 0 to 1."""
    path.parent.mkdir(parents=True, exist_ok=True)
    first, pixels = next(frames), []
    height, width = (side + side % 2 for side in first.shape[:2])  # The codec needs even sizes.
    with av.open(str(path), "w") as file:
        stream: Any = file.add_stream("libx264", fps, X264, height=height, width=width)
        for picture in chain([first], frames):
            grid = picture[:: height // PIXELS_A_SIDE + 1, :: width // PIXELS_A_SIDE + 1]
            pixels.append(grid.reshape(-1, 3) / 255)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        file.mux(stream.encode())
    size = {"height": height, "width": width, "channels": 3}
    info = size | {"fps": fps, "codec": "h264", "pix_fmt": "yuv420p"}
    feature = {"dtype": "video", "shape": list(size.values()), "names": list(size)}
    return feature | {"info": {f"video.{k}": v for k, v in info.items()}}, np.vstack(pixels)
