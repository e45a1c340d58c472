"""The parameters of the flight recorder and of the cloud."""

from dataclasses import dataclass
from pathlib import Path

from .declare import number, parameter, path, topic_name


@dataclass(frozen=True)
class Record:
    folder: Path | None = parameter(
        None, path, "Gets one MCAP file for each flight. Unset: no recorder.", example="~/flights"
    )
    max_gb: float = parameter(
        2.0, number(0.01, 1e4, "GB"), "Beyond this, the recorder deletes its own oldest files."
    )


@dataclass(frozen=True)
class Cloud:
    topic: str = parameter(
        "", topic_name, "A PointCloud2, which is moved into `mission` as `mission/cloud`."
    )
