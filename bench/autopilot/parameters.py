"""Reads the parameter files of QGroundControl and of Mission Planner."""

import math


def read_parameters(file):
    """A row is `SYSTEM COMPONENT NAME VALUE TYPE` in the one, and `NAME,VALUE` in the other."""
    parameters = {}
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
        match line.partition("#")[0].replace(",", " ").split():
            case [name, value] | [_, _, name, value, _]:
                parameters[name] = value
            case [_, *_]:
                raise ValueError(f"{file}:{number}: expected a parameter, and found {line!r}")
    return parameters


def confirm_parameters(parameters, read):
    """Both autopilots start in spite of an unknown name. `read` gives None for one."""
    for name, value in parameters.items():
        held = read(name)
        if held is None or not math.isclose(held, float(value), rel_tol=1e-6):
            raise ValueError(f"the autopilot did not take {name} {value}: it holds {held}")
