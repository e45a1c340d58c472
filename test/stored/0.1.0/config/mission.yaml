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
      # Whose pose the topic carries: VINS's `body`, the optical `camera`, or the `aircraft`.
      # Unset: `camera` for a topic called `camera_pose`, else `body`.
      # pose_of: "body"
      # Whether VINS's world has z up. Unset: the file's `imu`, else false.
      # gravity_aligned: true
      # The axes of the topic's velocity: `world` (VINS) or `body` (OpenVINS, Isaac). Unset:
      # whichever agrees with the poses.
      # twist_in: "world"
      # Seconds added to an odometry stamp to reach the attitude's clock. Unset: the file's `td`,
      # except on `imu_propagate`, `odomimu` and `poseimu`.
      # time_offset: 0.0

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
      # The camera's Imu, in optical axes. Unset: `camera/camera/imu` if the mount is known.
      # topic: "camera/camera/imu"
      # Its place in `camera_link`, in metres.
      xyz: [-0.01174, -0.00552, 0.0051]

    mount:
      # The left camera's place in `base_link`: metres forward, left and up.
      xyz: [0.0, 0.0, 0.0]
      # Roll, pitch and yaw of `camera_link`. Positive pitch looks down. Needed wherever the
      # camera is used.
      rpy_deg: [0.0, 0.0, 0.0]
      # True where VINS runs on the flight controller's IMU: `X_SC` is the mount.
      from_vins: false

    latch:
      # `auto`: the first rest. `service`: the first rest after a call to `mission/relatch`.
      trigger: "auto"
      # Seconds of rest that are averaged.
      window: 1.0
      # Metres that the smoothed position may wander at rest. A steady hover can stay in 0.01.
      max_drift: 0.006
      # Disagreement with gravity that blocks the latch.
      max_mount_error_deg: 5.0

    guard:
      # Seconds without odometry after which all output stops.
      timeout: 0.24
      # Odometry later than this many seconds is not passed on.
      max_age: 0.5
      # Metres from the predicted position that count as a jump.
      max_step: 0.5
      # A speed in m/s that only a runaway reaches.
      max_speed: 40.0

    covariance:
      # Standard deviation in metres, where the source gives none.
      position: 0.1
      # The same in radians.
      orientation: 0.05
      # The same in m/s.
      velocity: 0.15

    fast_odometry:
      # The axes of its twist: `body` as ROS defines it, or `mission` for px4ctrl.
      twist_in: "body"

    acceleration:
      # `mission`, or `level`, which turns with the nose and needs no latch.
      frame: "mission"

    autopilot:
      # Bool, `mavros_msgs/State` or `px4_msgs/VehicleControlMode`. With it, the origin follows
      # the aircraft until the first arming and is latched only while disarmed.
      armed_topic: ""
      # `receipt` stamps attitude and flight IMU on arrival, for an unsynchronised autopilot.
      stamps: "message"
      # Send the pose to the autopilot: `mavros` or `px4`.
      feed: "none"
      # Unset: `mavros/odometry/out` or `fmu/in/vehicle_visual_odometry`.
      # feed_topic: "mavros/odometry/out"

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
      # Publish a target pose while a grip is held.
      clutch: false
      # The target's metres per hand's metre.
      clutch_scale: 1.0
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
      # The drone's FLU frame. It gets a child in AirSim's axes, with `_frd` added to its name.
      drone_frame: "drone_1"
