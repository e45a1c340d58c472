# Every parameter, for every node and command. Copy this file and set at least the mount.
# A line that is commented out shows an example; left out, the value is worked out as described.
# Paths are relative to this file. An empty topic turns that input off.
/**:
  ros__parameters:

    vins:
      # Odometry, PoseStamped, PoseWithCovarianceStamped or TransformStamped.
      topic: "camera_pose"
      # VINS's own YAML, or a Kalibr or OpenVINS chain. Gives `X_SC`, `imu` and `td`.
      # config: "~/vins/config/my_drone.yaml"
      # Whose pose the topic carries: VINS's `body`; the `camera`, in optical axes; a `sensor`
      # with x forward, y left and z up, such as a lidar; or the `aircraft`. Unset: `camera` for a
      # topic called `camera_pose`, else `body`.
      # pose_of: "body"
      # Whether VINS's world has z up. Unset: the file's `imu`, else false.
      # gravity_aligned: true
      # The axes of the topic's velocity: `world` (VINS) or `body` (OpenVINS, T265, ZED). Unset:
      # whichever agrees with the poses.
      # twist_in: "world"
      # Seconds added to an odometry stamp to reach the attitude's clock. Unset: the file's `td`,
      # except on `imu_propagate`, `odomimu` and `poseimu`.
      # time_offset: 0.0
      # True where the world never moves, as in a capture room. A jump is then another body, and
      # is waited out.
      fixed_world: false
      # The same body's pose after loop closure, such as VINS-Fusion's `odometry_rect`. It moves
      # `mission` in TF's `map`, and never reaches the autopilot.
      corrected_topic: ""

    attitude:
      # Imu, PoseStamped or `px4_msgs/VehicleAttitude`.
      topic: "mavros/imu/data"
      # `enu_flu` or `ned_frd`. Unset: `ned_frd` for px4_msgs, else `enu_flu`.
      # convention: "enu_flu"

    flight_imu:
      # Imu or `px4_msgs/SensorCombined`.
      topic: "mavros/imu/data_raw"
      # `flu` or `frd`. Unset: `frd` for px4_msgs and for a frame called `*_ned` or `*_frd`.
      # axes: "flu"

    camera_imu:
      # The Imu inside the camera or the `sensor`. Unset: `camera/camera/imu` if the file has a
      # camera's mount, else none.
      # topic: "camera/camera/imu"
      # Its place in `camera_link`, in metres. Unset: as in a D435i; zero for a `sensor`.
      # xyz: [-0.01174, -0.00552, 0.0051]
      # Roll, pitch and yaw of its axes in `camera_link`. Unset: optical axes, which are [-90, 0,
      # -90]; zero for a `sensor`.
      # rpy_deg: [-90.0, 0.0, -90.0]
      # The unit of its acceleration: `m/s2`, or `g` for a Livox.
      units: "m/s2"

    mount:
      # Where the left camera, or the `sensor`, is in `base_link`: metres forward, left and up.
      xyz: [0.0, 0.0, 0.0]
      # Its roll, pitch and yaw. Positive pitch looks down, and a roll of 180 is upside down.
      # Needed wherever the camera or the sensor is used.
      rpy_deg: [0.0, 0.0, 0.0]
      # True where VINS runs on the flight controller's IMU: `X_SC` is the mount.
      from_vins: false

    backup:
      # A second odometry. It is a witness, and takes over while `vins.topic` is held back. Never
      # the autopilot's own estimate, which echoes our feed.
      topic: ""
      # As `vins.pose_of`.
      pose_of: "aircraft"
      # As `vins.config`.
      # config: "~/vins/second.yaml"
      # As `vins.gravity_aligned`.
      gravity_aligned: true
      # As `vins.twist_in`.
      # twist_in: "body"
      # As `vins.time_offset`.
      # time_offset: 0.0
      # As `vins.fixed_world`.
      fixed_world: false
      # Where its camera or sensor is, as `mount.xyz`. Unset: the same.
      # xyz: [0.0, 0.0, 0.1]
      # How that is turned, as `mount.rpy_deg`. Unset: the same.
      # rpy_deg: [0.0, 0.0, 0.0]

    # FluidPressure, in any unit. Unset: `mavros/imu/static_pressure`, if it is heard.
    # barometer.topic: "mavros/imu/static_pressure"

    # The receiver's own fix, never the autopilot's estimate: NavSatFix or `px4_msgs/SensorGps`.
    # Unset: the link's usual topic, if it is heard.
    # gnss.topic: "mavros/global_position/raw/fix"

    latch:
      # `auto`: the first rest. `service`: the first rest after a call to `mission/relatch`.
      # `at_once`: as soon as the odometry has proved itself, even in flight, and after a loss.
      trigger: "auto"
      # Seconds of rest that are averaged.
      window: 1.0
      # Metres that the smoothed position may wander at rest. A steady hover can stay in 0.01.
      max_drift: 0.006
      # Disagreement with gravity that blocks the latch.
      max_mount_error_deg: 5.0

    origin:
      # The aircraft's place in `mission` at the latch. Unset: zero. If it is set, `mission` takes
      # no `tf.prefix`, so that aircraft on surveyed pads share one frame.
      # xyz: [0.0, 0.0, 0.0]
      # The aircraft's yaw in `mission` at the latch, added to what `origin.axes` gives. Positive
      # is to the left.
      yaw_deg: 0.0
      # Where x points: along the `nose`, east (`enu`) or `north`. The last two take the
      # autopilot's heading, and are only as good as its compass.
      axes: "nose"

    guard:
      # Seconds without a good pose after which the fast odometry stops and `mission/ready` turns
      # false.
      timeout: 0.24
      # A pose that arrives more than this many seconds after its stamp is not passed on.
      max_age: 0.5
      # Metres that the odometry may step, or stray from the IMU beyond the IMU's own error. A
      # larger step is taken out as a jump. Raising it lets a runaway go further.
      max_step: 0.5
      # Above this speed in m/s the odometry counts as a runaway.
      max_speed: 40.0
      # The largest change of wind to expect, in m/s. Beyond it, rotor drag stops the pose by
      # itself. Indoors, set 2.
      max_wind: 10.0

    covariance:
      # Standard deviation in metres, where the source gives none.
      position: 0.1
      # The same in radians.
      orientation: 0.05
      # The same in m/s.
      velocity: 0.15
      # False for a source whose own covariance is wrong. The three above then hold.
      from_source: true

    fast_odometry:
      # The axes of its twist: `body` as ROS defines it, or `mission` for px4ctrl.
      twist_in: "body"

    acceleration:
      # `mission`, or `level`, which turns with the nose and needs no latch.
      frame: "mission"

    autopilot:
      # Bool, `mavros_msgs/State`, `px4_msgs/VehicleControlMode` or `ardupilot_msgs/Status`. With
      # it, the origin follows the aircraft until the first arming, and is latched only while
      # disarmed. Unset: the link's own, if it is published.
      # armed_topic: "mavros/state"
      # The autopilot's own local pose: PoseStamped, Odometry or `px4_msgs/VehicleOdometry`.
      # Unset: `mavros/local_position/pose` or `fmu/out/vehicle_odometry`, by the link.
      # pose_topic: "mavros/local_position/pose"
      # Where `mission/setpoint` is passed on. Unset: `mavros/setpoint_position/local` or
      # `fmu/in/trajectory_setpoint`, by the link.
      # setpoint_topic: "mavros/setpoint_position/local"
      # `receipt` stamps attitude and flight IMU on arrival, for an unsynchronised autopilot.
      stamps: "message"
      # Send the pose to the autopilot: `mavros` or `px4`.
      feed: "none"
      # Unset: `mavros/odometry/out` or `fmu/in/vehicle_visual_odometry`, with the link's prefix.
      # feed_topic: "mavros/odometry/out"
      # MAVROS's `odom_frame_id`. With another name, MAVROS sends garbage.
      odom_frame: "odom"
      # MAVROS's `base_link_frame_id`, likewise.
      base_link_frame: "base_link"
      # With a feed, older poses are late, because the autopilot cannot use them. Unset: 0.3 for
      # `px4` and 0.25 for `mavros`. Raise it only with PX4's `EKF2_DELAY_MAX`.
      # max_age: 0.3
      # For how many seconds the feed goes on from the IMU alone once the odometry has failed, so
      # that the autopilot unlearns a false velocity. 0 is off. Unset: 3.
      # coast_time: 3.0
      # Ask MAVROS for the messages that we need, after each boot. No rate is ever lowered.
      request_rates: true

    setpoint:
      # A set-point further than this many metres from the aircraft is dropped.
      max_distance: 1000.0
      # The low corner of a box in `mission`. Positions are clamped to it, and velocities braked.
      # min_xyz: [-5.0, -5.0, 0.0]
      # The box's high corner.
      # max_xyz: [5.0, 5.0, 3.0]

    cloud:
      # A PointCloud2, which is moved into `mission` as `mission/cloud`.
      topic: ""

    record:
      # Gets one MCAP file for each flight. Unset: no recorder.
      folder: "~/flights"
      # Beyond this, the recorder deletes its own oldest files.
      max_gb: 2.0

    tf:
      # `base_link`: mission is its parent. `inverse`: mission is its child, so that another node
      # may be its parent. `none`: the two are not linked.
      publish: "base_link"
      # What `static_tf_node` publishes. The launch files set it.
      static: "mount"
      # Put before each frame of the aircraft or headset. Unset: the namespace and a slash.
      # prefix: "uav1/"
      # M: level, at the take-off point.
      mission: "mission"
      # B: the aircraft.
      base_link: "base_link"
      # H: level, under the nose.
      base_level: "base_level"
      # The left camera, in FLU axes.
      camera_link: "camera_link"
      # C: the same in optical axes.
      camera_optical: "vins_camera_optical"
      # W: VINS's world.
      world: "world"
      # L: the autopilot's local frame, as ENU.
      autopilot: "autopilot"
      # P: the parent of `mission`, with `vins.corrected_topic`.
      map: "map"
      # N: north, west, up.
      north: "north"
      # A: east, north, up.
      enu: "enu"

    pico:
      # C in `T_robot = C · T_vr · Cᵀ`: any orthogonal 3×3 or 4×4, nested or flat.
      coord_transform: [0.0, 0.0, -1.0, -1.0, 0.0, 0.0, 0.0, 1.0, 0.0]
      # Read the `xrobotoolkit-sdk` package, and no topic.
      sdk: false
      # Play the headset app's log, and read no topic.
      # log: "trackingData.txt"
      # The vendor's `xr_msgs/Custom`.
      xr_topic: "xr_pose"
      # PoseStamped, in the headset's axes.
      head_topic: "vr/head"
      # PoseStamped.
      left_controller_topic: "vr/left_controller"
      # PoseStamped.
      right_controller_topic: "vr/right_controller"
      # Joy, laid out as `pico/left_joy` is.
      left_joy_topic: "vr/left_joy"
      # Joy.
      right_joy_topic: "vr/right_joy"
      # PoseArray of 24 joints.
      body_topic: "vr/body"
      # PoseArray of 26 joints.
      left_hand_topic: "vr/left_hand"
      # PoseArray of 26 joints.
      right_hand_topic: "vr/right_hand"
      # PoseArray of up to 5 trackers.
      trackers_topic: "vr/trackers"
      # Serial numbers, between commas, for `pico/tracker_0` and on. Others take the next free
      # number as they appear.
      tracker_serials: ""
      # A pose that is later than this many seconds is lost.
      max_delay: 0.15
      # The stamps on the `vr/` topics are on this computer's clock. If false, only the growth of
      # their delay is measured.
      shared_clock: true
      # Publish a target pose while a grip is held.
      clutch: false
      # Target motion per hand motion.
      clutch_scale: 1.0
      # The robot's TF frame for the targets. Empty: `pico.origin_frame`.
      robot_frame: ""
      # The operator's forward, left and up axes in the robot frame. `[0, 0, 180]` is for an
      # operator who faces the robot.
      operator_rpy_deg: [0.0, 0.0, 0.0]
      # A TF frame. Each press of the left grip starts the target there.
      left_end_effector: ""
      # The left target's home position in the robot frame, in metres.
      # left_home_xyz: [0.4, 0.2, 0.3]
      # The left target's home roll, pitch and yaw.
      # left_home_rpy_deg: [180.0, 0.0, 0.0]
      # The left target is also published here.
      left_servo_topic: ""
      # Float64MultiArray, from the left trigger.
      left_gripper_topic: ""
      # Each joint's position with the trigger released.
      # left_gripper_open: [0.04]
      # Each joint's position with the trigger pulled.
      # left_gripper_closed: [0.0]
      # As for the left hand.
      right_end_effector: ""
      # As for the left hand.
      # right_home_xyz: [0.4, -0.2, 0.3]
      # As for the left hand.
      # right_home_rpy_deg: [180.0, 0.0, 0.0]
      # As for the left hand.
      right_servo_topic: ""
      # As for the left hand.
      right_gripper_topic: ""
      # The same.
      # right_gripper_open: [0.04]
      # The same.
      # right_gripper_closed: [0.0]
      # Held for 1 s, it calls `pico/home`.
      home_button: "none"
      # Calls `pico/recentre`.
      recentre_button: "none"
      # Calls `pico/floor`.
      floor_button: "none"
      # Calls `pico/start_episode`.
      start_episode_button: "none"
      # Calls `pico/keep_episode`.
      keep_episode_button: "none"
      # Calls `pico/discard_episode`.
      discard_episode_button: "none"
      # The lowest x, y and z of a target, in metres. Unset: no limit.
      # workspace_min: [0.2, -0.4, 0.05]
      # The highest x, y and z of a target, in metres. Unset: no limit.
      # workspace_max: [0.7, 0.4, 0.6]
      # A target's top speed in m/s. Unset: 0.5 with a robot frame, otherwise no limit.
      # max_speed: 0.5
      # A target's top turn rate in °/s. Unset: 120 with a robot frame, otherwise no limit.
      # max_turn_rate_deg: 120.0
      # The parent of every device's frame.
      origin_frame: "pico_origin"
      # Put before each device's name, for its frame.
      frame_prefix: "pico_"

    carla:
      # o in `airsim = (x + ox, y + oy, −z + oz)`, from `carla calibrate`. Unset: Town10HD's.
      # offset: [172.2, -183.86, 27.45]
      # The map that the offset is for.
      map: ""
      # CARLA's world, as the ROS bridges publish it.
      map_frame: "map"
      # AirSim's world.
      ned_frame: "airsim_ned"
      # The name of the only drone, if `carla.drones` is unset.
      drone_frame: "drone_1"
      # The drones' names. Each gets a frame `NAME_frd`, in AirSim's axes.
      # drones: ["drone_1", "drone_2"]
      # What puts the drones in TF. `carlaair`: an FLU frame `NAME` under `map`.
      # `airsim_ros_pkgs`: an FRD frame `NAME/odom_local_ned` under `world_ned`.
      drone_bridge: "carlaair"
