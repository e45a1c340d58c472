# FAST-LIO (its ROS2 branch) with a Livox Mid-360, and PX4 or ArduPilot over MAVROS.
/**:
  ros__parameters:
    vins:
      topic: /Odometry
      pose_of: sensor
      # FAST-LIO's world is the lidar as it stood at the start, however it was tilted.
      gravity_aligned: false
    mount:
      # The IMU inside the lidar. Upside down is rpy_deg: [180.0, 0.0, 0.0].
      # `vins-mission-tf check` measures both lines. Positive pitch looks down.
      xyz: [0.0, 0.0, 0.1]
      rpy_deg: [0.0, 0.0, 0.0]
    camera_imu:
      topic: livox/imu
      units: g
    attitude:
      topic: mavros/imu/data
    flight_imu:
      topic: mavros/imu/data_raw
    covariance:
      from_source: false  # FAST-LIO swaps its position and rotation blocks
    autopilot:
      armed_topic: mavros/state
      feed: none  # mavros, once `check` says go
    tf:
      camera_link: lidar_imu
      world: camera_init  # FAST-LIO's name, so that its point clouds show in the mission frame
    record:
      folder: ~/flights
