"""Refuses settings that cannot give one TF tree around the mission frame."""

from .schema import Settings


def check_tree(settings: Settings) -> None:
    """Raises InputError, which names the parameter."""
    vins, inverse = settings.vins, settings.tf.publish == "inverse"
    shared = settings.mission_frame != settings.frame(settings.tf.mission)
    if settings.origin.axes != "nose" and not settings.attitude.topic:
        raise settings.error(
            "origin.axes",
            "needs the autopilot's heading; set attitude.topic, or use origin.yaw_deg",
        )
    if vins.corrected_topic and settings.resolve(vins.corrected_topic) == settings.resolve(
        vins.topic
    ):
        raise settings.error(
            "vins.corrected_topic", "is also vins.topic, which must be the pose before loop closure"
        )
    if vins.corrected_topic and inverse:
        raise settings.error(
            "vins.corrected_topic",
            "and tf.publish: inverse would give the mission frame two parents",
        )
    if shared and (vins.corrected_topic or inverse):
        cause = "vins.corrected_topic" if vins.corrected_topic else "tf.publish: inverse"
        raise settings.error(
            "origin.xyz",
            f"shares the mission frame between aircraft, but with {cause} each would give it a "
            'parent. For a single aircraft, set tf.prefix: ""',
        )
