"""Opening a plant folder: its settings and its list of recordings."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from fedfault_client.formats import is_recording
from fedfault_client.plant.recording import Recording
from fedfault_client.plant.settings import PlantSettings
from fedfault_client.problems import Problem
from fedfault_common.names import canonical_label
from fedfault_common.validation import read_settings

__all__ = ["INDEX", "SETTINGS", "Plant", "Recording", "open_plant", "recording_files"]

SETTINGS = "plant.toml"
INDEX = "recordings.csv"


@dataclass(frozen=True)
class Plant:
    folder: Path
    settings: PlantSettings
    recordings: tuple[Recording, ...]
    problems: tuple[Problem, ...]


def open_plant(folder: Path, classes: Sequence[str] | None = None, *, fallback: PlantSettings | None = None) -> Plant:
    use_fallback = fallback is not None and not (folder / SETTINGS).exists()
    settings = fallback if fallback and use_fallback else read_settings(folder / SETTINGS, PlantSettings)
    recordings, problems = [], []
    for line, row in enumerate(csv.DictReader((folder / INDEX).read_text("utf-8-sig").splitlines()), 2):
        label = canonical_label(row.get("label") or "") or None
        if label and classes is not None and label not in classes:
            cause = f"The label {label} is not a class"
            problems.append(Problem(severity="skipped", cause=cause, remedy="Correct it", file=INDEX, line=line))
            continue
        rpm = float(row["rpm"]) if row.get("rpm") else None
        time = datetime.fromisoformat(row["time"]) if row.get("time") else None
        recordings.append(
            Recording(folder / row["file"], row["file"], label, rpm, row.get("machine") or None, time, line)
        )
    return Plant(folder, settings, tuple(recordings), tuple(problems))


def recording_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and is_recording(path))
