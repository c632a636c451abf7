"""The geometry of boxes in a picture."""

from multisec.events import Box

Size = tuple[int, int]
"""Width and height, in pixels."""


def area(box: Box) -> int:
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def length(box: Box) -> int:
    """Its longer side."""
    return max(1, box[2] - box[0], box[3] - box[1])


def centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def common(one: Box, other: Box) -> int:
    """The area that both cover."""
    return area((max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3])))


def iou(one: Box, other: Box) -> float:
    shared = common(one, other)
    return shared / max(1, area(one) + area(other) - shared)


def around(*boxes: Box) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def grow(box: Box, margin_px: float) -> Box:
    margin = round(margin_px)
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


def window(middle: tuple[float, float], size: tuple[float, float], picture: Size) -> Box:
    """A box of that size, or the picture's if smaller, as near to `middle` as lies within the picture."""
    width, height = (max(1, min(limit, round(side))) for side, limit in zip(size, picture, strict=True))
    left = min(max(0, round(middle[0] - width / 2)), picture[0] - width)
    top = min(max(0, round(middle[1] - height / 2)), picture[1] - height)
    return left, top, left + width, top + height
