"""`ros2 launch vins_mission_tf FILE NAME:=VALUE…`, for a ROS 2 that lacks that verb."""

import signal
import sys
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource

# A shell's background job starts with SIGINT ignored, and launch would then never stop.
signal.signal(signal.SIGINT, signal.default_int_handler)
name, *arguments = sys.argv[1:]
file = Path(get_package_share_directory("vins_mission_tf"), "launch", name)
included = IncludeLaunchDescription(
    AnyLaunchDescriptionSource(str(file)),
    launch_arguments=[tuple(argument.split(":=", 1)) for argument in arguments],
)
# Not interactive, so that launch itself passes a SIGINT on to the nodes.
service = LaunchService(argv=arguments, noninteractive=True)
service.include_launch_description(LaunchDescription([included]))
sys.exit(service.run())
