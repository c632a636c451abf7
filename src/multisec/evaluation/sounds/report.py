"""`multisec eval sounds`: measures, prints the tables and writes the files."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track
from rich.table import Table

from multisec.config import Config
from multisec.detectors.model import load_model
from multisec.evaluation.confusion import plot_confusion
from multisec.evaluation.sounds import noise, plots
from multisec.evaluation.sounds.figures import MAIN, by_class, confusion, false_messages
from multisec.evaluation.sounds.listening import listen
from multisec.evaluation.tables import cell, figures_table
from multisec.events import SAMPLE_RATE, Samples
from multisec.outputs.terminal import plain
from multisec.sources.files import read_sound
from multisec.training import acoustics
from multisec.training.recordings import BACKGROUND, Recording, calm_files, read_sounds, read_speech
from multisec.training.sounds.batches import LONG_S
from multisec.training.sounds.layouts import has_manifest, read_layout
from multisec.training.sounds.mixing import white
from multisec.training.sounds.model import EVERYDAY

CONDITIONS: dict[str, Callable[[Samples], Samples]] = {
    "as recorded": lambda samples: samples,
    "8 kHz G.711": lambda samples: acoustics.through_codec(samples, "pcm_mulaw"),
    "20 dB quieter": lambda samples: (np.round(samples * 3276.8) / 32768).astype(np.float32),
}
CROWDS = ("crowd", "cafe", "restaurant", "babble")  # in a file's name


def evaluate(data: Path, split: str, config: Config, out: Path, console: Console) -> None:
    model, hear = load_model("sounds", config.models.sounds), partial(listen, config)
    labels = [label for label in dict.fromkeys(model.labels) if label not in EVERYDAY]
    clips = read_sounds(data, split) if has_manifest(data) else read_layout(data)
    truth = [each.label if each.label in labels else BACKGROUND for each in clips]
    bar: dict[str, Any] = {"console": Console(stderr=True), "transient": True}
    scores = {
        name: [hear(change(read_sound(each.path))).scores for each in track(clips, f"Clips, {name}", **bar)]
        for name, change in CONDITIONS.items()
    }
    table = confusion(labels, truth, scores["as recorded"])
    report = {
        "split": split,
        "clips": {name: by_class(labels, truth, each) for name, each in scores.items()},
        "confusion": {" as ".join(key): count for key, count in table.items()},
        "errors": [
            f"{clip.label} {'as' if label != true else 'missed,'} {label} at {found.get(label, 0):.2f}: {clip.file}"
            for clip, true, found in zip(clips, truth, scores["as recorded"], strict=True)
            for label in labels
            if (found.get(label, 0) >= 0.5) != (label == true)
        ],
        **_in_noise(clips, hear, bar),
        "calm": {},
        "learning": model.about.get("learning", []),
    }
    speech = [each.path for each in read_speech(data, split)] if (data / "speech").exists() else []
    for name, files in (("talk", speech), ("long recordings", calm_files(data, split))):
        if files:
            report["calm"][name] = false_messages({str(f): hear(read_sound(f)) for f in track(files, name, **bar)})
    plot_confusion({"clips": table}, [*labels, BACKGROUND], "class", out / "confusion.png")
    plots.plot_roc(labels, truth, scores["as recorded"], out / "roc.png")
    if report["recall_by_snr"]:
        plots.plot_snr(report["recall_by_snr"], out / "snr.png")
    if report["learning"]:
        plots.plot_learning(report["learning"], out / "learning.png")
    (out / "report.json").write_text(json.dumps(report, indent=1), "utf-8")
    _print(report, console)
    console.print(plain(f"The figures, each error's file and the plots are in {out}."))


def _in_noise(clips: list[Recording], hear: noise.Listener, bar: dict[str, Any]) -> dict[str, Any]:
    places = [each for each in clips if each.label == BACKGROUND and len(each.samples) > LONG_S * SAMPLE_RATE]
    noises = {"shop": [each.samples for each in places], "white": white()}
    crowds = [each.samples for each in places if any(word in each.path.name.lower() for word in CROWDS)]
    events = {label: own for label in MAIN if (own := [each for each in clips if each.label == label])}
    return {
        "snr_db": noise.SNRS_DB,
        "recall_by_snr": {
            label: noise.recall_by_snr(own, noises, hear) for label, own in track(events.items(), "In noise", **bar)
        },
        "drone_in_crowd": noise.balanced_accuracy(events["drone"], crowds, hear)
        if crowds and "drone" in events
        else {},
    }


def _print(report: dict[str, Any], console: Console) -> None:
    console.print(figures_table("Clips", "class", report["clips"]["as recorded"]["classes"], more=["roc_auc"]))
    for name, each in report["clips"].items():
        flagged = f"{each['background_flagged']} of {each['background_clips']} background clips flagged"
        console.print(
            f"{name}: macro F1 {cell(each['macro_f1'])} over {len(each['macro_f1_over'])} main classes, {flagged}"
        )
    table = Table("class", "noise", *(f"{db} dB" for db in noise.SNRS_DB), title="\nRecall in noise", box=None)
    for label, by_noise in report["recall_by_snr"].items():
        for name, recalls in by_noise.items():
            table.add_row(label, name, *map(cell, recalls))
    console.print(table)
    if drone := report["drone_in_crowd"]:
        console.print(f"A drone in a crowd at 0 dB, or the crowd alone: accuracy {cell(drone['accuracy'])}.")
    for name, each in report["calm"].items():
        rates = " and ".join(f"{rate} {state}" for state, rate in each["messages_per_hour"].items())
        console.print(f"In {each['hours']} hours of {name}: {len(each['alarms'])} alarms. Messages an hour: {rates}.")
