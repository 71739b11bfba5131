"""What a plant says about each file in its folder, whether or not recordings.csv lists it."""

import os
from dataclasses import replace
from pathlib import Path

from fedfault_client.plant.folder import INDEX, SETTINGS, Plant, Recording, open_plant, recording_files
from fedfault_client.plant.settings import PlantSettings
from fedfault_common.logs import printable
from fedfault_common.validation import read_settings

_UNNAMED = "machine"


class Catalogue:
    """`fallback` stands in for a missing plant.toml. `rpm` replaces any speed that the plant states."""

    def __init__(self, folder: Path, fallback: PlantSettings, rpm: float | None = None) -> None:
        self.folder, self._rpm = Path(os.path.abspath(folder)), rpm  # noqa: PTH100 (`resolve` would follow links)
        if (folder / INDEX).exists():
            plant = open_plant(self.folder, None, fallback=fallback)
        else:
            own = read_settings(folder / SETTINGS, PlantSettings) if (folder / SETTINGS).exists() else fallback
            plant = Plant(folder, own, (), ())
        self.settings, self.problems = plant.settings, plant.problems
        self._listed = {os.path.normpath(one.path): one for one in plant.recordings if one.line is not None}

    def awaits_row(self, path: Path) -> bool:
        return bool(self._listed) and str(path) not in self._listed

    def recording(self, path: Path) -> Recording:
        """Its machine is spelled as in plant.toml."""
        found = self._listed.get(str(path)) or self._unlisted(path)
        machine = self.settings.machine_named(found.machine) or found.machine
        return replace(found, path=path, machine=machine, rpm=self._rpm or found.rpm)

    def recordings(self) -> list[Recording]:
        """Those in recordings.csv, in its order, and then the others."""
        paths = dict.fromkeys([*self._listed, *map(str, recording_files(self.folder))])
        return [self.recording(Path(path)) for path in paths]

    def _unlisted(self, path: Path) -> Recording:
        within = path.relative_to(self.folder)
        declared = (name for folder in within.parts[:-1] if (name := self.settings.machine_named(folder)))
        return Recording(path, printable(str(within)), machine=next(declared, None))


def machine_of(recording: Recording) -> str:
    """Whose alarm a recording moves. Subfolders, other than dates, are kept apart: one must not clear another's."""
    worded = (folder for folder in Path(recording.file).parts[:-1] if any(map(str.isalpha, folder)))
    return recording.machine or next(worded, _UNNAMED)
