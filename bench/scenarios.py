"""What the live benchmark publishes, and what it listens to."""

from typing import NamedTuple

ODOMETRY, ATTITUDE = "/odometry", "/mavros/imu/data"
FLIGHT_IMU, CAMERA_IMU = "/mavros/imu/data_raw", "/camera/camera/imu"
DEVICES = ("head", "left_controller", "right_controller", "body")
POSE = "geometry_msgs/msg/PoseStamped"

# For each node, the outputs of each input. Delay is measured to the first.
ROUTES = {
    "alignment": {
        ODOMETRY: [
            "/mission/odometry",
            "/mission/pose",
            "/mission/twist",
            "/mission/camera_pose",
            "/tf",
        ],
        FLIGHT_IMU: ["/mission/fast_odometry"],
        ATTITUDE: [],
        CAMERA_IMU: [],
    },
    "imu": {
        FLIGHT_IMU: ["/mission/flight_imu/acceleration"],
        CAMERA_IMU: ["/mission/camera_imu/acceleration"],
        ATTITUDE: [],
    },
    "pico": {f"/vr/{name}": [f"/pico/{name}", "/tf"] for name in DEVICES},
}
SLOW_OUTPUTS = ["/mission/path", "/mission/ready", "/diagnostics"]
TYPES = {
    **dict.fromkeys(
        [ODOMETRY, "/mission/odometry", "/mission/fast_odometry"], "nav_msgs/msg/Odometry"
    ),
    **dict.fromkeys([ATTITUDE, FLIGHT_IMU, CAMERA_IMU], "sensor_msgs/msg/Imu"),
    **{
        f"/mission/{imu}_imu/acceleration": "geometry_msgs/msg/AccelStamped"
        for imu in ("flight", "camera")
    },
    **{f"/{side}/{name}": POSE for side in ("vr", "pico") for name in DEVICES},
    **dict.fromkeys(["/vr/body", "/pico/body"], "geometry_msgs/msg/PoseArray"),
    **dict.fromkeys(["/mission/pose", "/mission/camera_pose"], POSE),
    "/mission/twist": "geometry_msgs/msg/TwistStamped",
    "/mission/path": "nav_msgs/msg/Path",
    "/mission/ready": "std_msgs/msg/Bool",
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
    "/tf": "tf2_msgs/msg/TFMessage",
}


class Scenario(NamedTuple):
    nodes: tuple[str, ...]
    rates: dict[str, int]


AIRCRAFT = {ODOMETRY: 30, ATTITUDE: 100, FLIGHT_IMU: 200, CAMERA_IMU: 400}
HEADSET = {f"/vr/{name}": 90 for name in DEVICES}
SCENARIOS = {
    "position": Scenario(("alignment",), {ODOMETRY: 200, ATTITUDE: 100}),
    "alignment": Scenario(("alignment",), AIRCRAFT),
    "imu": Scenario(("imu",), {ATTITUDE: 100, FLIGHT_IMU: 200, CAMERA_IMU: 200}),
    "pico": Scenario(("pico",), HEADSET),
    "all": Scenario(tuple(ROUTES), AIRCRAFT | HEADSET),
    "all×10": Scenario(
        tuple(ROUTES), {topic: 10 * hz for topic, hz in (AIRCRAFT | HEADSET).items()}
    ),
}
