"""`multisec eval keywords`: measures, prints the tables and writes the files."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track
from rich.table import Table

from multisec.config import Config
from multisec.detectors.keywords.detector import KeywordDetector
from multisec.detectors.model import load_model, verifier_of
from multisec.evaluation.confusion import plot_confusion
from multisec.evaluation.keywords import commands, plots
from multisec.evaluation.keywords.calm import false_accepts
from multisec.evaluation.keywords.listening import Heard, listen
from multisec.evaluation.keywords.material import gather
from multisec.evaluation.keywords.words import NONE, Confusion, confusion, counts
from multisec.evaluation.tables import figures_table
from multisec.events import Samples, Word
from multisec.outputs.terminal import plain
from multisec.training.keywords.corpus import Corpus
from multisec.training.keywords.said import with_words
from multisec.training.keywords.texts import COMMANDS, vocabulary_of

SWEEP = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
Results = list[tuple[list[str], Heard]]
"""For each recording, the words that were said, and what was heard."""


def evaluate(
    data: Path, split: str, config: Config, out: Path, console: Console, sayings: dict[str, int], voices: Path | None
) -> None:
    model = load_model("keywords", config.models.keywords)
    vocabulary = vocabulary_of(model)
    material = gather(data, split, Corpus(out / "corpus", vocabulary, voices), sayings)

    def listener(samples: Samples) -> Heard:
        return listen(KeywordDetector(model, verifier_of(model)), samples)

    bar: dict[str, Any] = {"console": Console(stderr=True), "transient": True}
    synthetic = commands.synthetic(track(material.commands, "Synthetic voices", **bar), material.noises, listener)
    spliced = commands.spliced(track(material.real, "Real commands", **bar), material.wake_words, listener)
    voices_said = {"synthetic voices": with_words([each for _, each in material.commands], vocabulary)}
    results = {
        name: [(each.words, listener(each.recording.samples)) for each in track(said, "Words", **bar)]
        for name, said in (voices_said | {"real voices": material.real}).items()
    }
    calm = {name: listener(samples) for name, samples in track(material.calm(), "Talk and noise", **bar)}

    tables = {name: _confusion(each) for name, each in results.items()}
    report = {
        "split": split,
        "synthetic_commands": synthetic,
        "real_commands": spliced,
        "words": {
            name: {word: each.figures() for word, each in counts(table).items()} for name, table in tables.items()
        },
        "confusion": {
            name: {" as ".join(key): count for key, count in table.items()} for name, table in tables.items()
        },
    }
    plot_confusion(tables, [*Word, NONE], "said", out / "confusion.png")
    if calm:
        sweeps = {name: _sweep(each, list(calm.values())) for name, each in results.items()}
        report |= {"calm": false_accepts(calm), "sweep": sweeps}
        plots.plot_sweep(sweeps, out / "sweep.png")
    (out / "report.json").write_text(json.dumps(report, indent=1), "utf-8")
    _print(report, console)
    console.print(plain(f"The figures, each false word's place and the plots are in {out}."))


def _confusion(results: Results, threshold: float = 0.5) -> Confusion:
    return sum((confusion(said, heard.words(threshold)) for said, heard in results), Counter())


def _sweep(results: Results, calm: list[Heard]) -> dict[str, list[dict[str, Any]]]:
    hours = sum(each.seconds for each in calm) / 3600
    sweep: dict[str, list[dict[str, Any]]] = {}
    for threshold in SWEEP:
        false = Counter(word for each in calm for word in each.words(threshold))
        for word, each in counts(_confusion(results, threshold)).items():
            if said := each.found + each.missed:
                point = {"missed_share": round(each.missed / said, 4), "false_per_hour": round(false[word] / hours, 2)}
                sweep.setdefault(word, []).append({"threshold": threshold} | point)
    return sweep


def _print(report: dict[str, Any], console: Console) -> None:
    for title, groups in (
        (
            f"Commands obeyed: synthetic voices (noisy: {commands.NOISE_DB} dB and echo)",
            report["synthetic_commands"]["groups"],
        ),
        ("Commands obeyed: a real verb after a synthetic wake word", report["real_commands"]),
    ):
        table = Table("", *COMMANDS, "taken for another", title=title, caption="\n", box=None, min_width=len(title))
        for name, row in groups.items():
            cells = [f"{row[each]['obeyed']} of {row[each]['said']}" if each in row else "-" for each in COMMANDS]
            table.add_row(plain(name), *cells, str(sum(each["mistaken"] for each in row.values())))
        if groups:
            console.print(table)
    for name, words in report["words"].items():
        console.print(figures_table(f"Words: {name}", "word", words))
    delays = ", ".join(f"{name} {value} s" for name, value in report["synthetic_commands"]["delay_s"].items())
    console.print(f"From a command's last sound until it is given, without computing time: {delays}.")
    if calm := report.get("calm"):
        rates = ", ".join(f"{word} {calm['words_per_hour'][word]}" for word in Word)
        console.print(
            f"In {calm['hours']} hours of other talk and noise: {len(calm['commands'])} false commands."
            f"\nFalse words an hour: {rates}."
            f"\nThat implies {calm['implied_commands_per_month']} false commands a month."
        )
