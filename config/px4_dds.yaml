# VINS-Fusion with a D435i, and PX4 over uXRCE-DDS. Needs px4_msgs, and UXRCE_DDS_SYNCT=1.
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
      topic: fmu/out/vehicle_attitude
    flight_imu:
      topic: fmu/out/sensor_combined
    autopilot:
      armed_topic: fmu/out/vehicle_control_mode
      feed: none  # px4, once `check` says go
    record:
      folder: ~/flights
