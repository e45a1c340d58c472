# A RealSense T265 (realsense-ros 4.51), and PX4 or ArduPilot over MAVROS.
# Start the camera with enable_pose:=true enable_gyro:=true enable_accel:=true unite_imu_method:=2,
# and with its parameter publish_odom_tf false.
/**:
  ros__parameters:
    vins:
      topic: camera/pose/sample  # camera/odom/sample with realsense-ros 3
      pose_of: sensor
      gravity_aligned: true
      twist_in: body
    mount:
      # The point midway between the two lenses.
      # `vins-mission-tf check` measures both lines. Positive pitch looks down.
      xyz: [0.1, 0.0, 0.0]
      rpy_deg: [0.0, 0.0, 0.0]
    camera_imu:
      topic: camera/imu
      xyz: [0.0, 0.021, 0.0]
      rpy_deg: [90.0, 0.0, 90.0]  # its x is left, y up and z forward
    attitude:
      topic: mavros/imu/data
    flight_imu:
      topic: mavros/imu/data_raw
    autopilot:
      armed_topic: mavros/state
      feed: none  # mavros, once `check` says go
    tf:
      camera_link: camera_pose_frame  # the root of the driver's own frames
    record:
      folder: ~/flights
