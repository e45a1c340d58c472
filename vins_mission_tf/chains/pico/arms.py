"""Connects the targets to their topics, to TF and to the `pico/home` service."""

from collections.abc import Callable, Mapping

from ...ports import Delivery, Input, Output
from ...samples import StampedPose, Transforms
from ...vr_samples import TfLinks
from ..chain import Chain
from ..tf_tree import TfTree
from .arm import Arm
from .arm_setup import ArmSetup, arm_setups
from .controller import Controller
from .events import Report


class Arms:
    """`by_side` holds the hands that have a target. `tf_inputs` is empty without a robot frame."""

    def __init__(
        self,
        chain: Chain,
        controllers: Mapping[str, Controller],
        tf_output: Output[Transforms],
        report: Report,
    ) -> None:
        settings, setups = chain.settings, arm_setups(chain.settings)
        pico = settings.pico
        parent = pico.robot_frame or settings.frame(pico.origin_frame)
        frames = [settings.frame(f"{pico.frame_prefix}{setup.side}_target") for setup in setups]
        tree = TfTree(frames)
        self.by_side = {
            setup.side: Arm(
                setup,
                controllers[setup.side].clutch,
                tree,
                _publisher(chain, setup, (parent, frame), tf_output),
                report,
            )
            for setup, frame in zip(setups, frames, strict=True)
        }
        self.tf_inputs: list[Input[TfLinks]] = []
        if pico.robot_frame:
            self.tf_inputs = [
                Input("the robot's TF", "/tf", TfLinks, tree.add),
                Input(
                    "the robot's static TF",
                    "/tf_static",
                    TfLinks,
                    tree.add_static,
                    delivery=Delivery.LATCHED,
                ),
            ]

    def go_home(self, now: int) -> tuple[bool, str]:
        results = [arm.go_home(arm.home, now) for arm in self.by_side.values() if arm.home]
        if not results:
            return False, "there is no home pose: set pico.right_home_xyz or pico.left_home_xyz"
        return all(started for started, _ in results), "; ".join(text for _, text in results)

    def problems(self) -> dict[str, str]:
        """A line for each target that cannot be published now, by the target's name."""
        arms = self.by_side.values()
        return {arm.name: f"no {arm.name}: {arm.problem}" for arm in arms if arm.problem}


def _publisher(
    chain: Chain, setup: ArmSetup, link: tuple[str, str], tf_output: Output[Transforms]
) -> Callable[[StampedPose], None]:
    if any(output.topic == setup.servo_topic for output in chain.outputs):
        raise chain.settings.error(
            f"pico.{setup.side}_servo_topic", f"{setup.servo_topic} is already published"
        )
    topics = {chain.settings.resolve(f"pico/{setup.side}_target"), setup.servo_topic} - {""}
    outputs: list[Output[StampedPose]] = [
        chain.add_output(Output(topic, "geometry_msgs/msg/PoseStamped", link[:1]))
        for topic in sorted(topics)
    ]

    def publish(target: StampedPose) -> None:
        for output in outputs:
            output.send(target)
        if tf_output.wanted():
            tf_output.send(Transforms(target.stamp, (link,), [target.pose.p + target.pose.R]))

    return publish
