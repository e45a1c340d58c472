"""Plain Python that turns samples into results: no ROS, clock, file or thread."""
