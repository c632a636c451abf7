"""Scores videos by the `handgun` alarm: how soon it comes, and how often for nothing."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from multisec.config import Config
from multisec.errors import MultisecError
from multisec.events import Alarm, Detection, Media
from multisec.scanning import scan_file
from multisec.training.manifest import read_manifest

SLACK_S = 2  # labelled times are no finer than this


class _Entry(BaseModel):
    has_handgun: bool
    gun_first_s: float = Field(0, ge=0, allow_inf_nan=False)


@dataclass(frozen=True)
class Video:
    path: Path
    duration_s: float
    gun_first_s: float | None
    """None if there is no handgun."""
    alarms: list[Detection]
    """The detection that raised each."""

    @property
    def false_alarms(self) -> list[Detection]:
        return [each for each in self.alarms if self.gun_first_s is None or each.t < self.gun_first_s - SLACK_S]

    @property
    def delay_s(self) -> float | None:
        true = [each.t for each in self.alarms if each not in self.false_alarms]
        return max(0, true[0] - self.gun_first_s) if true and self.gun_first_s is not None else None


def list_videos(folder: Path, split: str) -> list[tuple[Path, float | None]]:
    """Each file, and when its handgun first shows. A manifest without splits is all `test`."""
    videos = []
    for row in read_manifest(folder, split, "has_handgun", usual_split="test"):
        try:
            entry = _Entry.model_validate({name: value for name, value in row.items() if value})
        except ValidationError:
            raise MultisecError(
                f"{folder / 'manifest.csv'}, {row['file']}: has_handgun must be 1 or 0, and gun_first_s like 3.5."
            ) from None
        videos.append((folder / row["file"], entry.gun_first_s if entry.has_handgun else None))
    return videos


def score_video(path: Path, gun_first_s: float | None, config: Config) -> Video:
    reached_s, alarms, last = 0.0, [], None

    def advance(media: Media, share: float) -> None:
        nonlocal reached_s
        reached_s = max(reached_s, media.t)

    try:
        for event in scan_file(path, config, armed=False, progress=advance):
            if isinstance(event, Detection):
                last = event
            elif isinstance(event, Alarm) and event.label == "handgun" and last:
                alarms.append(last)
    except MultisecError as error:
        raise MultisecError(f"{path}: {error}.") from None
    return Video(path, reached_s, gun_first_s, alarms)
