# VINS on the flight controller's IMU, over MAVROS. Its body_T_cam0 is then the mount.
/**:
  ros__parameters:
    vins:
      topic: odometry
      config: calibration/forward_camera_on_flight_imu.yaml  # replace with the file VINS uses
      pose_of: body
    mount:
      from_vins: true
    camera_imu:
      topic: ""
    attitude:
      topic: mavros/imu/data
    flight_imu:
      topic: mavros/imu/data_raw
    autopilot:
      armed_topic: mavros/state
      feed: none  # mavros, once `check` says go
    record:
      folder: ~/flights
