"""Decides what detections and commands mean. Pure: no I/O, no threads, and the time is passed in."""
