"""What the launch files share: their arguments, and checking the file before any node starts."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import PackageNotFoundError, get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ..errors import InputError
from ..settings import load_settings
from ..settings.declare import boolean

PACKAGE = "vins_mission_tf"
ARGUMENTS = {
    "params": ("", "The parameter file."),
    "rviz": ("false", "Open rviz2."),
    "use_sim_time": ("false", "Follow /clock."),
    "namespace": ("", "For topics and, unless tf.prefix is set, for frames."),
}


class Launch:
    """One run of a launch file: its arguments, its checked settings, and its nodes."""

    def __init__(self, context: LaunchContext) -> None:
        self.arguments: Mapping[str, str] = context.launch_configurations
        self.settings = load_settings(
            self.arguments["params"] or None, namespace=self.arguments["namespace"]
        )
        self.use_sim_time = self.flag("use_sim_time") or self.settings.context.use_sim_time

    def flag(self, name: str) -> bool:
        try:
            return boolean(self.arguments[name])
        except ValueError as error:
            raise InputError(f"launch argument {name}: {error}") from None

    def node(self, executable: str, parameters: Mapping[str, str] = {}, **options: Any) -> Node:
        file = self.settings.context.file
        texts = {"params_file": str(file.absolute()) if file else "", **parameters}
        values = {name: ParameterValue(text, value_type=str) for name, text in texts.items()}
        return Node(
            package=PACKAGE,
            executable=executable,
            namespace=self.settings.context.namespace or None,
            parameters=[{**values, "use_sim_time": self.use_sim_time}],
            output="screen",
            # Our matrices are small, so numpy's worker threads would only waste CPU time.
            additional_env={"OPENBLAS_NUM_THREADS": "1"},
            **options,
        )

    def rviz(self, config: str, fixed_frame: str) -> list[Node]:
        """rviz2 with a shipped configuration, if it was asked for."""
        if not self.flag("rviz"):
            return []
        try:
            get_package_share_directory("rviz2")
        except PackageNotFoundError:
            raise InputError("rviz:=true needs the package rviz2; install and source it") from None
        file = Path(get_package_share_directory(PACKAGE), "config", config)
        return [
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=self.settings.context.namespace or None,
                arguments=["-d", str(file), "-f", fixed_frame],
                parameters=[{"use_sim_time": self.use_sim_time}],
            )
        ]


def describe(
    actions: Callable[[Launch], Sequence[Any]], **more_arguments: tuple[str, str]
) -> LaunchDescription:
    """Further arguments are given as (default, description)."""
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in (ARGUMENTS | more_arguments).items()
    ]

    def start(context: LaunchContext) -> list[Any]:
        return [
            step for action in actions(Launch(context)) for step in (action, _waited_for(action))
        ]

    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def _waited_for(action: Any) -> OpaqueFunction:
    """If a later action fails, launch forgets the processes before it and exits without them."""

    def wait(context: LaunchContext) -> None:
        if future := action.get_asyncio_future():
            context.add_completion_future(future)

    return OpaqueFunction(function=wait)
