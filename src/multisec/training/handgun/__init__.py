"""The YOLOv5 detector of handguns, knives and people."""
