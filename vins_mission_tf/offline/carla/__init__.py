"""CarlaAir: converting its recordings, and measuring the offset between its two worlds."""
