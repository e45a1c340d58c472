"""The tools that need no ROS: replay, check, reports, simulation and CARLA recordings."""
