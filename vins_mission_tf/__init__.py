"""Visual-inertial odometry as a guarded aircraft pose in a level frame at the take-off point."""
