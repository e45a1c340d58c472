# The simulated aircraft: VINS on the flight controller's IMU, over PX4's DDS.
/**:
  ros__parameters:
    vins:
      topic: odometry
      config: ../../config/calibration/forward_camera_on_flight_imu.yaml
    mount:
      from_vins: true
    camera_imu:
      topic: ""
    attitude:
      topic: fmu/out/vehicle_attitude
    flight_imu:
      topic: fmu/out/sensor_combined
    autopilot:
      feed: px4
