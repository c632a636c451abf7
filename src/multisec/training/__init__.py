"""Trains and exports the three models. Needs the `train` extra; the run time never imports it."""

import os

# ultralytics reads these when it is imported. Offline, it sends no usage events.
os.environ["YOLO_OFFLINE"] = "1"
os.environ["YOLO_AUTOINSTALL"] = "0"
os.environ["YOLO_VERBOSE"] = "0"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
