"""`multisec eval speakers`: error rates at the model's threshold, by condition and source."""

import json
from dataclasses import asdict
from pathlib import Path

from rich.console import Console
from rich.table import Table

from multisec.detectors.audio.speaker_embedding import SpeakerEmbedder
from multisec.training.speakers.error_rates import ErrorRates, compute_error_rates, pool_scores
from multisec.training.speakers.scoring import score_split
from multisec.training.speakers.trials import ENROLMENT_SNR_DB, ENROLMENT_TAKES, RT60_S, TEST_SNR_DB

POOLED = "all sources"
ROOM = f"RT60 {RT60_S} s"
TITLES = {
    "clean": "Enrolled and tested as recorded",
    "room": f"Enrolled ({ENROLMENT_SNR_DB} dB SNR) and tested ({TEST_SNR_DB} dB SNR) in one room, {ROOM}",
    "clean_to_room": f"Enrolled as recorded, tested ({TEST_SNR_DB} dB SNR) in the room",
    "room_g711": "Enrolled and tested in the room, through G.711",
}
COLUMNS = ("source", "speakers", "targets", "impostors", "FRR", "FAR", "same-sex FAR", "EER", "FRR at 1% FAR")


def evaluate(
    data_directory: Path, split: str, model_path: Path | None, output_directory: Path, console: Console
) -> None:
    embedder = SpeakerEmbedder(model_path)
    conditions = {}
    for condition, scores_by_source in score_split(embedder, data_directory, split).items():
        all_scores = scores_by_source | {POOLED: pool_scores(scores_by_source.values())}
        rates = {source: compute_error_rates(scores, embedder.threshold) for source, scores in all_scores.items()}
        console.print(_make_table(TITLES[condition], rates), "")
        conditions[condition] = {source: asdict(source_rates) for source, source_rates in rates.items()}
    report = {
        "split": split,
        "threshold": embedder.threshold,
        "enrolment_takes": ENROLMENT_TAKES,
        "conditions": conditions,
    }
    report_path = output_directory / "report.json"
    report_path.write_text(json.dumps(report, indent=1), "utf-8")
    console.print(f"FRR and FAR are the false reject and false accept rates at the threshold {embedder.threshold}.")
    console.print(f"The report is in {report_path}")


def _make_table(title: str, rates_by_source: dict[str, ErrorRates]) -> Table:
    table = Table(*COLUMNS, title=title, box=None, padding=(0, 1, 0, 0))
    for source, rates in rates_by_source.items():
        same_sex_rate = rates.same_sex_false_accept_rate
        table.add_row(
            source,
            *map(str, (rates.speaker_count, rates.target_trials, rates.impostor_trials)),
            f"{rates.false_reject_rate:.1%}",
            f"{rates.false_accept_rate:.2%}",
            "-" if same_sex_rate is None else f"{same_sex_rate:.2%}",
            f"{rates.equal_error_rate:.1%}",
            f"{rates.false_reject_rate_at_1_percent:.1%}",
            style="bold" if source == POOLED else "",
        )
    return table
