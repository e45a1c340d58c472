# The simulated aircraft: VINS on the flight controller's IMU, over MAVROS.
/**:
  ros__parameters:
    vins:
      topic: odometry
      config: ../../config/calibration/forward_camera_on_flight_imu.yaml
    mount:
      from_vins: true
    camera_imu:
      topic: ""
    autopilot:
      feed: mavros
