"""Analysis of camera frames."""
