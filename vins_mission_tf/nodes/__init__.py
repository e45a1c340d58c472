"""The rclpy host, and the entry point of each node."""
