"""Times a million CARLA poses against one numpy rotation of them, and prints a table."""

import time

import numpy as np
from scipy.spatial.transform import Rotation

from vins_mission_tf import carla_to_airsim, convert_poses

COUNT, RUNS, GOAL = 1_000_000, 7, 3.0


def main() -> None:
    angles = np.random.default_rng(0).uniform(-180, 180, (COUNT, 6))
    rows = convert_poses(angles, "carla", "carla")
    turn = Rotation.from_euler("x", 180, degrees=True)
    # Column by column, this is the matrix that turns a row's position and its quaternion.
    operator = np.eye(7)
    operator[:3, :3] = turn.as_matrix().T
    operator[3:, 3:] = (turn * Rotation.from_quat(np.eye(4))).as_quat()
    jobs = {
        "One numpy rotation, `rows @ M`": lambda: rows @ operator,
        "Quaternions, CARLA to ROS": lambda: convert_poses(rows, "carla", "ros"),
        "Quaternions, AirSim to optical": lambda: convert_poses(
            rows, "airsim", "ros", optical=True
        ),
        "Angles, CARLA to AirSim": lambda: carla_to_airsim(angles),
        "Angles to quaternions, CARLA to ROS": lambda: convert_poses(angles, "carla", "ros"),
        "Only the tangents of those angles": lambda: np.tan(angles[:, 3:] * (np.pi / 360)),
        "Only SciPy's `from_euler`": lambda: Rotation.from_euler("xyz", angles[:, 3:], True),
    }
    best = dict.fromkeys(jobs, np.inf)
    for _ in range(RUNS):
        for name, job in jobs.items():
            start = time.process_time()
            job()
            best[name] = min(best[name], time.process_time() - start)
    print(f"| {COUNT:,} poses | CPU time | Ratio; the goal is {GOAL:g} |\n|---|---|---|")
    for name, seconds in best.items():
        print(f"| {name} | {seconds * 1e3:.0f} ms | {seconds / next(iter(best.values())):.1f} |")


if __name__ == "__main__":
    main()
