"""Turn frames and sound into detections. They know nothing of the alarm."""
