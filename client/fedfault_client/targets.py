"""The recordings that a user names on the command line: plant folders and lone files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fedfault_client.plant.folder import Plant, Recording, open_plant
from fedfault_client.plant.settings import PlantSettings


def open_targets(paths: Sequence[Path], fallback: PlantSettings, rpm: float | None) -> Iterator[Plant]:
    for path in paths:
        if path.is_dir():
            plant = open_plant(path, None, fallback=fallback)
        else:
            plant = Plant(path.parent, fallback, (Recording(path, str(path)),), ())
        yield plant if rpm is None else replace(plant, recordings=tuple(replace(r, rpm=rpm) for r in plant.recordings))
