"""Writes the files of a LeRobot data set, version 3.0."""

import json
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from ..bags import Recording
from ..quaternions import continuous
from ..tables import POSE_COLUMNS
from .session import ACTION, IMAGES, STATE, Frames
from .video import pictures, write_video

FILE, CHUNK = "chunk-{chunk_index:03d}/file-{file_index:03d}", 1000  # files in a chunk's folder
DATA, VIDEO = f"data/{FILE}.parquet", f"videos/{{video_key}}/{FILE}.mp4"
FIRST = {"chunk_index": 0, "file_index": 0}
# LeRobot reads the tasks with pandas, and takes their text from its index.
TEXT = {"name": "task", "field_name": "task", "pandas_type": "unicode", "numpy_type": "object"}
TASKS = {"index_columns": ["task"], "columns": [TEXT]}


def write_data_set(
    folder: Path, bag: Recording, episodes: list[Frames], task: str, fps: int
) -> None:
    lengths = [len(next(iter(frames.values()))) for frames in episodes]
    starts, frame = np.cumsum([0, *lengths]), np.concatenate([np.arange(n) for n in lengths])
    data: dict[str, Any] = {
        "timestamp": (frame / fps).astype(np.float32),
        "frame_index": frame,
        "episode_index": np.repeat(np.arange(len(lengths)), lengths),
        "index": np.arange(len(frame)),
        "task_index": np.zeros_like(frame),
    }
    features: dict[str, Any] = {k: {"dtype": v.dtype.name, "shape": [1]} for k, v in data.items()}
    for key in (ACTION, STATE):
        names, data[key] = _columns(episodes, key)
        features[key] = {"dtype": "float32", "shape": [len(names)], "names": names}
    samples = {k: np.split(v.reshape(len(frame), -1), starts[1:-1]) for k, v in data.items()}
    rows: list[dict[str, Any]] = [
        {"episode_index": n, "tasks": [task], "length": length}
        | {"dataset_from_index": starts[n], "dataset_to_index": starts[n + 1]}
        | {f"{place}/{key}": 0 for place in ("data", "meta/episodes") for key in FIRST}
        for n, length in enumerate(lengths)
    ]
    for topic in (name for feature, name in episodes[0] if feature == IMAGES):
        key = f"{IMAGES}.{topic.strip('/').replace('/', '_')}"
        shown = pictures(bag, topic, np.vstack([e[IMAGES, topic] for e in episodes])[:, 0])
        for n, row in enumerate(rows):
            place = dict(zip(FIRST, divmod(n, CHUNK), strict=True))
            path = folder / VIDEO.format(video_key=key, **place)
            features[key], pixels = write_video(path, islice(shown, row["length"]), fps)
            samples.setdefault(key, []).append(pixels[:, :, None, None])
            times = {"from_timestamp": 0.0, "to_timestamp": row["length"] / fps}
            row |= {f"videos/{key}/{name}": value for name, value in (place | times).items()}
    for key, parts in samples.items():
        for row, part in zip(rows, parts, strict=True):
            row |= {f"stats/{key}/{k}": v for k, v in _stats(part, row["length"]).items()}

    tasks = pa.table({"task_index": [0], "task": [task]}, metadata={"pandas": json.dumps(TASKS)})
    for name, table in {
        DATA.format(**FIRST): pa.table({key: _column(values) for key, values in data.items()}),
        f"meta/episodes/{FILE.format(**FIRST)}.parquet": pa.Table.from_pylist(rows),
        "meta/tasks.parquet": tasks,
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(table, folder / name)
    stats = {key: _stats(np.vstack(parts), len(frame)) for key, parts in samples.items()}
    (folder / "meta/stats.json").write_text(json.dumps(stats, indent=2))
    info = {"codebase_version": "v3.0", "robot_type": None, "fps": fps, "chunks_size": CHUNK}
    info |= {"total_episodes": len(rows), "total_frames": len(frame), "total_tasks": 1}
    layout = {"splits": {"train": f"0:{len(rows)}"}, "data_path": DATA, "video_path": VIDEO}
    layout["features"] = {key: {"names": None} | about for key, about in features.items()}
    (folder / "meta/info.json").write_text(json.dumps(info | layout, indent=2))


def _columns(episodes: list[Frames], feature: str) -> tuple[list[str], Any]:
    """The names of one feature's columns, and its rows for all episodes."""
    names, blocks = [], []
    for name in (name for kind, name in episodes[0] if kind == feature):
        parts = [frames[feature, name] for frames in episodes]
        labels: Any = range(parts[0].shape[1])
        if name.endswith(("_target", "_end_effector")):
            # q and −q are one attitude, but not to a learner: every episode begins on one side.
            labels, q0 = POSE_COLUMNS, episodes[0][ACTION, name.replace("end_effector", "target")]
            for part in parts:
                part[:, 3:] = continuous(np.vstack([q0[:1], part])[:, 3:])[1:]
        names += [f"{name}.{label}" for label in labels] if len(labels) > 1 else [name]
        blocks.append(np.vstack(parts))
    return names, np.hstack(blocks).astype(np.float32)


def _column(rows: Any) -> Any:
    width = rows[0].size
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), width) if width > 1 else rows.ravel()


def _stats(rows: Any, count: int) -> dict[str, Any]:
    stats = {k: getattr(rows.astype(float), k)(axis=0) for k in ("min", "max", "mean", "std")}
    stats |= {f"q{p:02d}": np.percentile(rows, p, axis=0) for p in (1, 10, 50, 90, 99)}
    return {name: values.tolist() for name, values in stats.items()} | {"count": [count]}
