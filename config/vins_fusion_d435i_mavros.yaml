# Stock ROS 2 VINS-Fusion with a D435i, and PX4 or ArduPilot over MAVROS.
/**:
  ros__parameters:
    vins:
      # This topic is right whatever body_T_cam0 and imu say in VINS's own file.
      topic: camera_pose
      pose_of: camera
      # The ROS 2 ports ship with imu: 0. Set true if yours has imu: 1.
      gravity_aligned: false
    mount:
      # Measure yours. `vins-mission-tf check` finds the angles; positive pitch looks down.
      xyz: [0.1, 0.0, 0.0]
      rpy_deg: [0.0, 0.0, 0.0]
    camera_imu:
      # Start the camera with enable_gyro:=true enable_accel:=true unite_imu_method:=2.
      topic: camera/camera/imu
    attitude:
      topic: mavros/imu/data
    flight_imu:
      topic: mavros/imu/data_raw
    autopilot:
      armed_topic: mavros/state
      feed: none  # mavros, once `check` says go
    record:
      folder: ~/flights
