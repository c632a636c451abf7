"""`multisec eval handgun`: measures, prints the tables and writes the files."""

import json
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track
from rich.table import Table

from multisec.config import Config
from multisec.errors import MultisecError
from multisec.evaluation.handgun import plots
from multisec.evaluation.handgun.stills import Still, average_precisions, by_footage, count, score_still
from multisec.evaluation.handgun.videos import Video, list_videos, score_video
from multisec.evaluation.tables import cell, figures_table
from multisec.outputs.terminal import plain
from multisec.training.handgun.pictures import read_pictures

SWEEP = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def evaluate(data: Path, split: str, config: Config, out: Path, console: Console) -> None:
    clips = data / "videos"
    listed = list_videos(clips, split) if (clips / "manifest.csv").exists() else []
    only_videos = (clips / "manifest.csv").exists() and not (data / "handguns").exists()
    pictures = [] if only_videos else read_pictures(data, split)
    if not pictures and not listed:
        raise MultisecError(f"{data} has no pictures or videos for the '{split}' split.")
    bar: dict[str, Any] = {"console": Console(stderr=True), "transient": True}
    stills = [score_still(picture, config) for picture in track(pictures, "Pictures", **bar)]
    videos = [score_video(*each, config) for each in track(listed, "Videos", **bar)]

    threshold = config.rules["handgun"].threshold
    report = {"split": split, "sensitivity": config.sensitivity, "threshold": threshold}
    if stills:
        groups = by_footage(stills)
        report |= _report_stills(groups, threshold, console)
        plots.plot_sweep(groups, threshold, out / "sweep.png")
        plots.plot_confusion(groups, threshold, out / "confusion.png")
    if videos:
        report |= _report_videos(videos, console)
    plots.plot_errors(stills, videos, threshold, out / "errors.png")
    (out / "report.json").write_text(json.dumps(report, indent=1), "utf-8")
    console.print(plain(f"The figures, the plots and the sheet of errors are in {out}."))


def _report_stills(groups: dict[str, list[Still]], threshold: float, console: Console) -> dict[str, Any]:
    footage: dict[str, Any] = {}
    for name, stills in groups.items():
        sweep = {f"{step:.2f}": count(stills, step).figures() for step in sorted({*SWEEP, threshold})}
        precisions = average_precisions(stills)
        mean = round(sum(precisions.values()) / len(precisions), 4) if precisions else None
        footage[name] = count(stills, threshold).figures() | {"map50": mean, "ap50": precisions, "sweep": sweep}
        caption = f"mAP50 {cell(mean)}" + "".join(f", {label} {value:.2f}" for label, value in precisions.items())
        console.print(figures_table(f"Pictures: {name}", "threshold", sweep, caption, bold=f"{threshold:.2f}"))
    names = sorted({each.picture.source for each in groups["all"]})
    sources = {
        name: count([each for each in groups["all"] if each.picture.source == name], threshold).figures()
        for name in names
    }
    console.print(figures_table(f"Pictures by source, at {threshold:.2f}", "source", sources))
    return {"footage": footage, "sources": sources}


def _report_videos(videos: list[Video], console: Console) -> dict[str, Any]:
    rows = [
        {
            "file": each.path.name,
            "duration_s": round(each.duration_s, 1),
            "has_handgun": each.gun_first_s is not None,
            "delay_s": None if each.delay_s is None else round(each.delay_s, 2),
            "false_alarms": len(each.false_alarms),
        }
        for each in videos
    ]
    table = Table("video", "seconds", "delay", "false alarms", title="Videos with a handgun or an alarm", box=None)
    for video in videos:
        if video.gun_first_s is not None or video.alarms:
            missed = video.gun_first_s is not None and video.delay_s is None
            delay = "MISSED" if missed else cell(video.delay_s)
            table.add_row(plain(video.path.name), f"{video.duration_s:.0f}", delay, str(len(video.false_alarms)))
    console.print(table)
    calm = [each for each in videos if each.gun_first_s is None]
    false, hours = sum(len(each.false_alarms) for each in calm), sum(each.duration_s for each in calm) / 3600
    hourly = round(false / hours, 2) if hours else None
    console.print(
        f"Handguns: an alarm in {sum(each.delay_s is not None for each in videos)} of {len(videos) - len(calm)} videos."
        f"\nFalse alarms: {false} in {len(calm)} gun-free videos of {60 * hours:.1f} minutes in all,"
        f" which is {cell(hourly)} an hour. The budget is one a day."
    )
    return {"videos": rows, "gun_free_hours": round(hours, 4), "false_alarms_per_hour": hourly}
