"""What the live benchmark publishes, and what it listens to."""

from typing import NamedTuple

ODOMETRY, ATTITUDE = "/odometry", "/mavros/imu/data"
FLIGHT_IMU, CAMERA_IMU = "/mavros/imu/data_raw", "/camera/camera/imu"
BAROMETER, CLOUD = "/mavros/imu/static_pressure", "/points"
FIX, GROUND_SPEED = "/mavros/global_position/raw/fix", "/mavros/global_position/raw/gps_vel"
WITNESSES = {BAROMETER: 20, FIX: 5, GROUND_SPEED: 5}
DEVICES = ("head", "left_controller", "right_controller", "body")
POSE = "geometry_msgs/msg/PoseStamped"

# For each node, the outputs of each input. Losses are counted on the first.
ROUTES = {
    "alignment": {
        ODOMETRY: [
            "/mission/odometry",
            "/mission/pose",
            "/mission/twist",
            "/mission/camera_pose",
            "/mavros/odometry/out",
            "/tf",
        ],
        FLIGHT_IMU: ["/mission/fast_odometry"],
        ATTITUDE: [],
        **{topic: [] for topic in (CAMERA_IMU, *WITNESSES)},
    },
    "cloud": {CLOUD: ["/mission/cloud"]},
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
        [ODOMETRY, "/mission/odometry", "/mission/fast_odometry", "/mavros/odometry/out"],
        "nav_msgs/msg/Odometry",
    ),
    **dict.fromkeys([ATTITUDE, FLIGHT_IMU, CAMERA_IMU], "sensor_msgs/msg/Imu"),
    **{
        f"/mission/{imu}_imu/acceleration": "geometry_msgs/msg/AccelStamped"
        for imu in ("flight", "camera")
    },
    **{f"/{side}/{name}": POSE for side in ("vr", "pico") for name in DEVICES},
    **dict.fromkeys(["/vr/body", "/pico/body"], "geometry_msgs/msg/PoseArray"),
    **dict.fromkeys(["/mission/pose", "/mission/camera_pose"], POSE),
    **dict.fromkeys(["/mission/twist", GROUND_SPEED], "geometry_msgs/msg/TwistStamped"),
    **dict.fromkeys([CLOUD, "/mission/cloud"], "sensor_msgs/msg/PointCloud2"),
    BAROMETER: "sensor_msgs/msg/FluidPressure",
    FIX: "sensor_msgs/msg/NavSatFix",
    "/mission/path": "nav_msgs/msg/Path",
    "/mission/ready": "std_msgs/msg/Bool",
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
    "/tf": "tf2_msgs/msg/TFMessage",
}


# The outputs whose delay is reported, and the inputs that cause them.
DELAYS = {
    "pose": (ODOMETRY, "/mission/odometry"),
    "fast pose": (FLIGHT_IMU, "/mission/fast_odometry"),
    "cloud": (CLOUD, "/mission/cloud"),
}


class Scenario(NamedTuple):
    """`program` is ours, and `nodes` are the keys of `ROUTES` that it stands for."""

    program: str
    nodes: tuple[str, ...]
    rates: dict[str, int]
    baselines: tuple[str, ...] = ()
    busy_cores: bool = False
    restart: bool = False
    parameters: tuple[str, ...] = ()
    points: int = 0
    """With a cloud of so many, the launch's nodes run beside `program`, and are not counted."""

    def routes(self):
        """Each input, and its outputs. An input that two nodes read is listed twice."""
        routes = (route for node in self.nodes for route in ROUTES[node].items())
        return [(source, targets) for source, targets in routes if source in self.rates]


ONE_IMU = {ODOMETRY: 30, ATTITUDE: 100, FLIGHT_IMU: 200} | WITNESSES
TWO_IMUS = ONE_IMU | {CAMERA_IMU: 400}
HEADSET = {f"/vr/{name}": 90 for name in DEVICES}
LAUNCH = Scenario("mission_nodes", ("alignment", "imu"), TWO_IMUS)
CLOUDS = Scenario(
    "cloud_node", ("alignment", "cloud"), {}, ("textbook",), parameters=(f"cloud.topic:={CLOUD}",)
)
SCENARIOS = {
    "launch": LAUNCH._replace(
        baselines=("textbook", "pass-through", "events", "recording", "fallback")
    ),
    "alone": Scenario("alignment_node", ("alignment",), ONE_IMU, ("textbook",)),
    "loaded": LAUNCH._replace(baselines=("textbook",), busy_cores=True),
    "restart": LAUNCH._replace(restart=True),
    "flood": LAUNCH._replace(rates={topic: 10 * hz for topic, hz in TWO_IMUS.items()}),
    "capture": LAUNCH._replace(rates=ONE_IMU | {ODOMETRY: 360}),
    "lidar": CLOUDS._replace(rates=ONE_IMU | {CLOUD: 10}, points=20_000),
    "depth": CLOUDS._replace(rates=ONE_IMU | {CLOUD: 15}, points=300_000),
    "pico": Scenario("pico_node", ("pico",), HEADSET, ("textbook",)),
}
