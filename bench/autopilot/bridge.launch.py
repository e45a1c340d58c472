"""The baseline, restarted as `mission.launch.py` restarts our nodes."""

import sys
from pathlib import Path

from launch import LaunchDescription
from launch.actions import ExecuteProcess
from launch.substitutions import LaunchConfiguration


def generate_launch_description():
    script = str(Path(__file__).with_name("bridge.py"))
    command = [sys.executable, script, LaunchConfiguration("aligned")]
    bridge = ExecuteProcess(cmd=command, output="screen", respawn=True)
    return LaunchDescription([bridge])
