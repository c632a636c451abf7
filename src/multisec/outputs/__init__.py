"""Act on what the alarm decides."""
