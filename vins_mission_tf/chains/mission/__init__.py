"""When the mission frame is made, where it stands, what is published in it, and the status."""
