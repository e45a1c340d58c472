"""`export`: a recording's episodes as a LeRobot data set."""
