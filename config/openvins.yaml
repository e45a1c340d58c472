# OpenVINS on a D435i's IMU, and PX4 or ArduPilot over MAVROS.
/**:
  ros__parameters:
    vins:
      # odomimu is a prediction at IMU rate; poseimu is the estimate, as the autopilot wants it.
      topic: ov_msckf/poseimu
      config: calibration/d435i_imucam_chain.yaml  # replace with the chain OpenVINS uses
      pose_of: body
      gravity_aligned: true
      twist_in: body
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
