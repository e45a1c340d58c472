%YAML:1.0
# An example, not a calibration: a level camera 0.1 m ahead of the flight controller.
imu: 1
td: 0.0
body_T_cam0: !!opencv-matrix
  rows: 4
  cols: 4
  dt: d
  data: [0., 0., 1., 0.1, -1., 0., 0., 0., 0., -1., 0., 0., 0., 0., 0., 1.]
