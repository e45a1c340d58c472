# A Stereolabs ZED with an IMU (zed-ros2-wrapper), and PX4 or ArduPilot over MAVROS.
# Start the camera with publish_tf:=false, and set pos_tracking.reset_odom_with_loop_closure: false
# in its file; otherwise each loop closure sends the odometry back to its origin.
/**:
  ros__parameters:
    vins:
      topic: zed/zed_node/odom
      pose_of: sensor
      # odom starts at the camera's first pose, however it was tilted.
      gravity_aligned: false
      twist_in: body
    mount:
      # zed_camera_link, which is the screw hole in the camera's base.
      # `vins-mission-tf check` measures both lines. Positive pitch looks down.
      xyz: [0.1, 0.0, 0.0]
      rpy_deg: [0.0, 0.0, 0.0]
    camera_imu:
      topic: zed/zed_node/imu/data
      # A ZED 2 sits on a sloping base, and needs rpy_deg: [0.0, 2.9, 0.0] here.
    attitude:
      topic: mavros/imu/data
    flight_imu:
      topic: mavros/imu/data_raw
    autopilot:
      armed_topic: mavros/state
      feed: none  # mavros, once `check` says go
    tf:
      camera_link: zed_camera_link  # the root of the driver's own frames
    record:
      folder: ~/flights
