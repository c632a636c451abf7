"""Reports to a monitoring station."""
