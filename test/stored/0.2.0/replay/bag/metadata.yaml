rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 1308000000
  files:
  - duration:
      nanoseconds: 1308000000
    message_count: 178
    path: bag.db3
    starting_time:
      nanoseconds_since_epoch: 1700000000002000000
  message_count: 178
  relative_file_paths:
  - bag.db3
  ros_distro: humble
  starting_time:
    nanoseconds_since_epoch: 1700000000002000000
  storage_identifier: sqlite3
  topics_with_message_count:
  - message_count: 6
    topic_metadata:
      name: /diagnostics
      offered_qos_profiles: ''
      serialization_format: cdr
      type: diagnostic_msgs/msg/DiagnosticArray
      type_description_hash: RIHS01_5a8a36efb05fb25070fa0fb3810290c0e6cd4862b54a8fb975a1ee8dc55a333e
  - message_count: 5
    topic_metadata:
      name: /mission/odometry
      offered_qos_profiles: ''
      serialization_format: cdr
      type: nav_msgs/msg/Odometry
      type_description_hash: RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
  - message_count: 38
    topic_metadata:
      name: /mission/fast_odometry
      offered_qos_profiles: ''
      serialization_format: cdr
      type: nav_msgs/msg/Odometry
      type_description_hash: RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
  - message_count: 5
    topic_metadata:
      name: /mission/pose
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/PoseStamped
      type_description_hash: RIHS01_10f3786d7d40fd2b54367835614bff85d4ad3b5dab62bf8bca0cc232d73b4cd8
  - message_count: 5
    topic_metadata:
      name: /mission/twist
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/TwistStamped
      type_description_hash: RIHS01_5f0fcd4f81d5d06ad9b4c4c63e3ea51b82d6ae4d0558f1d475229b1121db6f64
  - message_count: 5
    topic_metadata:
      name: /mission/camera_pose
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/PoseStamped
      type_description_hash: RIHS01_10f3786d7d40fd2b54367835614bff85d4ad3b5dab62bf8bca0cc232d73b4cd8
  - message_count: 5
    topic_metadata:
      name: /tf
      offered_qos_profiles: ''
      serialization_format: cdr
      type: tf2_msgs/msg/TFMessage
      type_description_hash: RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
  - message_count: 2
    topic_metadata:
      name: /tf_static
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability: 1,
        deadline: {sec: 9223372036, nsec: 854775807}, lifespan: {sec: 9223372036, nsec:
        854775807}, liveliness: 1, liveliness_lease_duration: {sec: 9223372036, nsec:
        854775807}, avoid_ros_namespace_conventions: false}'
      serialization_format: cdr
      type: tf2_msgs/msg/TFMessage
      type_description_hash: RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
  - message_count: 1
    topic_metadata:
      name: /mission/path
      offered_qos_profiles: ''
      serialization_format: cdr
      type: nav_msgs/msg/Path
      type_description_hash: RIHS01_1957a5bb3cee5da65c4e52e52b65a93df227efce4c20f8458b36e73066ca334b
  - message_count: 3
    topic_metadata:
      name: /mission/frame
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability: 1,
        deadline: {sec: 9223372036, nsec: 854775807}, lifespan: {sec: 9223372036, nsec:
        854775807}, liveliness: 1, liveliness_lease_duration: {sec: 9223372036, nsec:
        854775807}, avoid_ros_namespace_conventions: false}'
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 1
    topic_metadata:
      name: /mission/frame_count
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability: 1,
        deadline: {sec: 9223372036, nsec: 854775807}, lifespan: {sec: 9223372036, nsec:
        854775807}, liveliness: 1, liveliness_lease_duration: {sec: 9223372036, nsec:
        854775807}, avoid_ros_namespace_conventions: false}'
      serialization_format: cdr
      type: std_msgs/msg/UInt32
      type_description_hash: RIHS01_a5c874829b752bc5fa190024b0ad76f578cc278271e855c7d02a818b3516fb4a
  - message_count: 0
    topic_metadata:
      name: /mavros/setpoint_position/local
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/PoseStamped
      type_description_hash: RIHS01_10f3786d7d40fd2b54367835614bff85d4ad3b5dab62bf8bca0cc232d73b4cd8
  - message_count: 15
    topic_metadata:
      name: /mission/ready
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Bool
      type_description_hash: RIHS01_feb91e995ff9ebd09c0cb3d2aed18b11077585839fb5db80193b62d74528f6c9
  - message_count: 41
    topic_metadata:
      name: /mission/flight_imu/acceleration
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/AccelStamped
      type_description_hash: RIHS01_ef1df9eabae0a708cc049a061ebcddc4e2a5f745730100ba680e086a9698b165
  - message_count: 41
    topic_metadata:
      name: /mission/camera_imu/acceleration
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/AccelStamped
      type_description_hash: RIHS01_ef1df9eabae0a708cc049a061ebcddc4e2a5f745730100ba680e086a9698b165
  - message_count: 5
    topic_metadata:
      name: /mission/markers
      offered_qos_profiles: ''
      serialization_format: cdr
      type: visualization_msgs/msg/MarkerArray
      type_description_hash: RIHS01_86cb8800b6fb05b5eff1abd7a56f62a5641d3ae9a1c29e78e67e704f1d067dcf
  version: 8
