# Motion capture through vrpn_mocap, and PX4 or ArduPilot over MAVROS.
/**:
  ros__parameters:
    vins:
      topic: /vrpn_mocap/drone/pose  # put your rigid body's name in place of drone
      pose_of: sensor
      # Have the server stream with z up. If it streams y up, set false, and let `check` find the mount.
      gravity_aligned: true
      fixed_world: true  # the room never moves, so a jump is a fault and not a new world
      # Poses are stamped on arrival, so they are late. `check` measures vins.time_offset.
    mount:
      # The rigid body's origin and axes, as the motion-capture software defines them.
      # `vins-mission-tf check` measures both lines. Positive pitch looks down.
      xyz: [0.0, 0.0, 0.0]
      rpy_deg: [0.0, 0.0, 0.0]
    attitude:
      topic: mavros/imu/data
    flight_imu:
      topic: mavros/imu/data_raw
    autopilot:
      armed_topic: mavros/state
      feed: none  # mavros, once `check` says go
    tf:
      camera_link: rigid_body
    record:
      folder: ~/flights
