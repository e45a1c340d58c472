%YAML:1.0
# A D435i's nominal geometry, not a calibration.
cam0:
  T_imu_cam:
    - [1.0, 0.0, 0.0, -0.00552]
    - [0.0, 1.0, 0.0, 0.0051]
    - [0.0, 0.0, 1.0, 0.01174]
    - [0.0, 0.0, 0.0, 1.0]
