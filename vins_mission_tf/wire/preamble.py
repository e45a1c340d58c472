"""The first message of a flight recorder's file: all that a replay needs beside the topics."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from ..errors import InputError
from ..settings import Settings, load_settings
from ..settings.yaml_file import read_source
from ..version import VERSION
from .cdr import ENCAPSULATION, Writer, read_string

TOPIC, MSGTYPE = "/vins_mission_tf/preamble", "std_msgs/msg/String"
FORMAT = 1  # keys may be added; any other change needs a new number
PARAMETER_FILE, CALIBRATION_FILE = "params.yaml", "calibration.yaml"


class Preamble(NamedTuple):
    namespace: str
    parameters: Mapping[str, object]
    """Those that are set, by dotted name, but no paths."""
    calibration: str | None
    """The text of `vins.config`."""

    @staticmethod
    def of(settings: Settings) -> "Preamble":
        parameters = {
            name: value
            for name, value, _ in settings.parameters()
            if not (value is None or isinstance(value, Path))
        }
        calibration = None
        # A rig that has no use for the file starts without it.
        with suppress(InputError):
            calibration = read_source(settings.vins.config) if settings.vins.config else None
        return Preamble(settings.context.namespace, parameters, calibration)

    def encode(self) -> bytes:
        fields = {"format": FORMAT, "release": VERSION, **self._asdict()}
        return Writer().string(json.dumps(fields)).bytes()

    @staticmethod
    def decode(raw: bytes) -> "Preamble":
        try:
            fields = json.loads(read_string(raw, len(ENCAPSULATION))[0])
            if fields["format"] == FORMAT:
                calibration = None if fields["calibration"] is None else str(fields["calibration"])
                return Preamble(str(fields["namespace"]), dict(fields["parameters"]), calibration)
            problem = f"is from release {fields['release']}, and this is {VERSION}; upgrade, or"
        except Exception as error:
            problem = f"is damaged ({error!r});"
        raise InputError(f"{TOPIC} {problem} give --params FILE")

    def unpack(self, folder: Path) -> Settings:
        """Writes the parameter file and the calibration file into the folder, and loads them."""
        sections: dict[str, dict[str, object]] = {}
        config = "" if self.calibration is None else CALIBRATION_FILE
        for name, value in {**self.parameters, "vins.config": config}.items():
            section, _, key = name.partition(".")
            sections.setdefault(section, {})[key] = value
        if self.calibration is not None:
            (folder / config).write_text(self.calibration, "utf-8", "replace")
        content = {"/**": {"ros__parameters": sections}}
        (folder / PARAMETER_FILE).write_text(yaml.safe_dump(content, sort_keys=False))
        return load_settings(folder / PARAMETER_FILE, namespace=self.namespace)
