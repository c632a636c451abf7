"""An alarm for small shops that listens and watches."""

import os

# onnxruntime reports its use to Microsoft unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

MAX_PIXELS = 64_000_000  # of a picture or a frame
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS))  # it too is read on import
