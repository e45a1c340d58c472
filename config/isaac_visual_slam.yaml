# Isaac ROS Visual SLAM with a D435i, as its RealSense launch file sets it up
# (base_frame: camera_link), and PX4 or ArduPilot over MAVROS.
# Set its parameters publish_odom_to_base_tf and publish_map_to_odom_tf to false.
/**:
  ros__parameters:
    vins:
      # Not tracking/odometry: its twist lags, and its covariance is the spread of recent poses.
      topic: visual_slam/tracking/vo_pose
      pose_of: sensor
      gravity_aligned: false
    mount:
      # camera_link, which is the left infrared camera.
      # `vins-mission-tf check` measures both lines. Positive pitch looks down.
      xyz: [0.1, 0.0, 0.0]
      rpy_deg: [0.0, 0.0, 0.0]
    camera_imu:
      topic: camera/imu
      xyz: [-0.01174, -0.00552, 0.0051]
      rpy_deg: [-90.0, 0.0, -90.0]  # optical axes
    attitude:
      topic: mavros/imu/data
    flight_imu:
      topic: mavros/imu/data_raw
    autopilot:
      armed_topic: mavros/state
      feed: none  # mavros, once `check` says go
    record:
      folder: ~/flights
