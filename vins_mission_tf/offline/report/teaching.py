"""`frames`: figures that show how the frames relate, from the product's own geometry."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ...geometry import Pose, Rotation, Vector
from ...geometry.conventions import R_AN, R_FLU_OPTICAL, north_from_level, world_alignment
from ...geometry.vector import ZERO, add, lerp
from ..simulation.sensors import new_world
from .page import AXIS_COLOURS, LINE_COLOURS, Figure, render

NAMES = {
    "C": "C: camera (right, down, forward)",
    "W": "W: VINS's world",
    "B": "B: aircraft (forward, left, up)",
    "H": "H: level, under the nose",
    "N": "N: north, west, up",
    "A": "A: east, north, up",
}
# Forward, left, back, up, right and forward, in the first camera's axes.
LEGS: Sequence[Vector] = (
    (0, 0, 1),
    (-0.6, 0, 0),
    (0, 0, -0.6),
    (0, -0.5, 0),
    (1, 0, 0),
    (0, 0, 0.8),
)
CAMERA_POSES = 12

Trace = dict[str, Any]


@dataclass(frozen=True)
class Lesson:
    """Angles are degrees. With `imu` off, `body` says whether S is the camera or the aircraft."""

    roll: float
    pitch: float
    heading: float
    imu: bool
    body: str

    @cached_property
    def path_C(self) -> list[Vector]:
        return list(accumulate(LEGS, add, initial=ZERO))

    @cached_property
    def rotations(self) -> dict[str, Rotation]:
        R_level = Rotation.from_rpy_deg(self.roll, self.pitch, 0.0)
        R_NH = north_from_level(math.radians(self.heading))
        R_AC = R_AN @ R_NH @ R_level @ R_FLU_OPTICAL
        R_AS = R_AC if self.body == "camera" else R_AC @ R_FLU_OPTICAL.inverse()
        R_WC = new_world(Pose(R=R_AS), self.imu).R @ R_AC
        return {
            "R_BC": R_FLU_OPTICAL,
            "R_level": R_level,
            "R_WC": R_WC,
            "R_HW": world_alignment(R_level, R_WC @ R_FLU_OPTICAL.inverse()),
            "R_NH": R_NH,
            "R_AN": R_AN,
        }

    @cached_property
    def from_camera(self) -> dict[str, Rotation]:
        """`R_XC` for each frame X, step by step."""
        R = self.rotations
        R_HC = R["R_level"] @ R["R_BC"]
        R_NC = R["R_NH"] @ R_HC
        return {
            "C": Rotation(),
            "W": R["R_WC"],
            "B": R["R_BC"],
            "H": R_HC,
            "N": R_NC,
            "A": R_AN @ R_NC,
        }

    def path(self, frame: str) -> list[Vector]:
        return list(map(self.from_camera[frame].apply, self.path_C))

    def alignment_error(self) -> float:
        """Metres between the path taken W → H at once, and C → B → H step by step."""
        at_once = map(self.rotations["R_HW"].apply, self.path("W"))
        return max(map(math.dist, at_once, self.path("H")))

    def text(self) -> str:
        blocks = []
        for name, R in self.rotations.items():
            rows = (" ".join(f"{round(x, 4) + 0.0:7.4f}" for x in row) for row in R.matrix())
            blocks.append(f"{name}\n" + "\n".join(rows))
        return "\n\n".join([*blocks, f"Alignment error: {self.alignment_error():.1e} m"])


def _line(points: Sequence[Vector], colour: str, **style: object) -> Trace:
    x, y, z = np.array(points, dtype=float).T.tolist()
    line = {"color": colour, "width": 5, "dash": style.pop("dash", "solid")}
    return {"type": "scatter3d", "mode": "lines", "x": x, "y": y, "z": z, "line": line, **style}


def _labels(frame: str) -> list[str]:
    return [f"{axis}<sub>{frame}</sub>" for axis in "xyz"]


def _triad(
    X: Pose,
    size: float,
    labels: Sequence[str] = "   ",
    colours: Sequence[str] = AXIS_COLOURS,
    **style: object,
) -> Iterator[Trace]:
    for axis, colour, label in zip(np.eye(3) * size, colours, labels, strict=True):
        tip = X.apply((axis[0], axis[1], axis[2]))
        text = {"mode": "lines+text", "text": ["", label], "textfont": {"color": colour}}
        yield _line([X.p, tip], colour, **{"showlegend": False, **text, **style})


def _path(points: Sequence[Vector]) -> Trace:
    return _line(points, "#1c2430", mode="lines+markers", marker={"size": 2.5}, showlegend=False)


def _figure(traces: list[Trace], height: int, title: str = "", up: Vector = (0, 0, 1)) -> Figure:
    span = {"range": [-1.5, 1.5], "showticklabels": False, "title": {"text": ""}}
    eye = Rotation.from_rate((math.pi / 2 * -up[1], 0, 0)).apply((-1.0, -0.75, 0.65))
    camera = {"up": dict(zip("xyz", up, strict=True)), "eye": dict(zip("xyz", eye, strict=True))}
    scene = {"xaxis": span, "yaxis": span, "zaxis": span, "aspectmode": "cube", "camera": camera}
    layout = {"title": {"text": title, "font": {"size": 14}}, "height": height, "scene": scene}
    layout["margin"] = {"l": 0, "r": 0, "t": 30, "b": 0}
    return {"data": traces, "layout": layout, "config": {"displayModeBar": False}}


def _moving_camera(lesson: Lesson) -> Iterator[Pose]:
    """Steady for the first third; then it rolls, pitches and turns through 90°."""
    legs = list(pairwise(lesson.path("A")))
    R_AB = lesson.from_camera["A"] @ R_FLU_OPTICAL.inverse()
    for index in range(CAMERA_POSES):
        progress = index / (CAMERA_POSES - 1)
        leg = min(int(progress * len(legs)), len(legs) - 1)
        turned = max(0.0, 1.5 * progress - 0.5)
        tilt = Rotation.from_rpy_deg(30 * turned, 20 * turned, 0.0)
        R_AC = Rotation.from_yaw(turned * math.pi / 2) @ R_AB @ tilt @ R_FLU_OPTICAL
        yield Pose(lerp(*legs[leg], progress * len(legs) - leg), R_AC)


def _mission_figure(lesson: Lesson, X_AM: Pose) -> Figure:
    """Drawn in M, which is H as it was at the latch."""
    X_MA = X_AM.inverse()
    traces = [_path(lesson.path("H")), *_triad(Pose(), 1.3, _labels("M"))]
    cameras = list(_moving_camera(lesson))
    for X_AC in (cameras[CAMERA_POSES // 5], cameras[CAMERA_POSES * 2 // 3], cameras[-1]):
        p_MB, R_MB = X_MA @ X_AC @ Pose(R=R_FLU_OPTICAL.inverse())
        X_MH = Pose(p_MB, Rotation.from_yaw(R_MB.yaw()))
        traces += _triad(X_MH, 0.35, _labels("H"))
    return _figure(traces, 600)


def teaching_page(lesson: Lesson) -> str:
    R_AC = lesson.from_camera["A"]
    in_A = {name: Pose(R=R_AC @ R_XC.inverse()) for name, R_XC in lesson.from_camera.items()}
    compass = ("east", "north", "up")
    figures = {}
    for name, X_AX in in_A.items():
        traces = [_path(lesson.path(name)), *_triad(Pose(), 1.0, "xyz")]
        traces += _triad(X_AX.inverse(), 1.3, compass, dash="dash")
        optical = name == "C" or (name == "W" and not lesson.imu and lesson.body == "camera")
        figures[f"in-{name}"] = _figure(
            traces, 360, NAMES[name], (0, -1, 0) if optical else (0, 0, 1)
        )

    traces = [_path(lesson.path("A"))]
    for index, (name, X_AX) in enumerate(in_A.items()):
        size, colours = 0.5 + 0.18 * index, [LINE_COLOURS[index]] * 3
        triad = list(_triad(X_AX, size, _labels(name), colours, legendgroup=name, name=NAMES[name]))
        traces += [{**triad[0], "showlegend": True}, *triad[1:]]
    figures["triads"] = _figure(traces, 600)

    traces = [_path(lesson.path("A")), *_triad(Pose(), 1.3, compass, dash="dash")]
    traces += _triad(in_A["W"], 0.8, _labels("W"))
    for X_AC in _moving_camera(lesson):
        traces += _triad(X_AC, 0.18)
    figures["moving"] = _figure(traces, 600)
    figures["mission"] = _mission_figure(lesson, in_A["H"])
    return render("teaching.html", figures, lesson=lesson, frames=list(NAMES))
