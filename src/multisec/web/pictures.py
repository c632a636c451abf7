"""Pictures for the panel."""

import cv2

from multisec.events import Image


def jpeg(image: Image, most_px: int) -> bytes:
    scale = min(1, most_px / image.shape[1])
    small = cv2.resize(image, (max(1, round(scale * image.shape[1])), max(1, round(scale * image.shape[0]))))
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()
