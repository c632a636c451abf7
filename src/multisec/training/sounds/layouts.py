"""Reads sounds that come without a manifest: a folder for each class, ESC-50 or UrbanSound8K."""

import unicodedata
from pathlib import Path

from rich.progress import track

from multisec.config import DEFAULT_RULES
from multisec.detectors.impulses import LABEL
from multisec.errors import MultisecError
from multisec.events import Word
from multisec.sources.files import RECORDINGS, media_files
from multisec.training.manifest import read_table
from multisec.training.recordings import Recording, read_recording
from multisec.training.sounds.model import LABELS

TABLES = {"esc50.csv": ("filename", "category"), "UrbanSound8K.csv": ("slice_file_name", "class")}
NOT_SOUNDS = {*DEFAULT_RULES, *Word, LABEL} - set(LABELS)


def has_manifest(data: Path) -> bool:
    return (data / "sounds/manifest.csv").exists()


def read_layout(data: Path) -> list[Recording]:
    """Each has its official `fold`, where there are folds."""
    folder = data / "sounds" if (data / "sounds").is_dir() else data
    files = [Path(file) for file in media_files(str(folder)) if Path(file).suffix.lower() in RECORDINGS]
    if not files:
        raise MultisecError(f"{data} holds no sounds. Give --data a folder laid out as datasets/README.md says.")
    tables = [(path, *columns) for name, columns in TABLES.items() for path in sorted(data.rglob(name))]
    rows = _listed(files, *tables[0]) if tables else [(file, _class_of(file, folder), "") for file in files]
    return [read_recording(file, data.name, label, fold=fold) for file, label, fold in track(rows, "Reading sounds")]


def _listed(files: list[Path], table: Path, file_column: str, class_column: str) -> list[tuple[Path, str, str]]:
    """A copy may be in another format, and may lack some of the files."""
    by_stem, rows = {file.stem: file for file in files}, read_table(table, file_column, class_column, "fold")
    found = [(by_stem.get(Path(row[file_column]).stem), _label(row[class_column]), row["fold"]) for row in rows]
    if not (present := [(file, label, fold) for file, label, fold in found if file]):
        raise MultisecError(f"None of the files that {table} lists is there.")
    print(f"{len(present)} of the {len(rows)} clips that {table.name} lists are there.")
    return present


def _class_of(file: Path, folder: Path) -> str:
    if file.parent == folder:
        raise MultisecError(f"{file} has no class. Put it in a folder named for its sound, or in `background`.")
    return _label(file.relative_to(folder).parts[0])


def _label(name: str) -> str:
    label = "_".join(unicodedata.normalize("NFC", name).lower().split())
    if label in NOT_SOUNDS:
        raise MultisecError(f"A class of sound cannot be named `{label}`, which means something else. Rename it.")
    return label
