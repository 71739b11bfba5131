"""From a recording to its features and its problems."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fedfault_client.features import Measurements, extract, merge_measurements
from fedfault_client.formats import read_segments
from fedfault_client.plant.recording import Recording
from fedfault_client.plant.settings import PlantSettings
from fedfault_client.problems import Problem
from fedfault_client.segment import Channels, Segment
from fedfault_common.feature_settings import Block, FeatureSettings


@dataclass(frozen=True)
class Examined:
    """`digest` identifies the samples, whatever their format. `lost_seconds` is how much of them was unusable."""

    recording: Recording
    blocks: dict[Block, NDArray[np.float32]]
    measurements: Measurements | None
    problems: tuple[Problem, ...]
    seconds: float
    rate_hz: float
    digest: str
    lost_seconds: float = 0.0

    @property
    def windows(self) -> int:
        return next((len(rows) for rows in self.blocks.values()), 0)

    @property
    def usable(self) -> bool:
        return self.windows > 0


def examine(recording: Recording, settings: PlantSettings, features: FeatureSettings, *, cache: bool) -> Examined:
    try:
        return _examine(recording, read_segments(recording, settings), features)
    except (OSError, ValueError, RuntimeError) as error:
        problem = Problem(severity="skipped", cause=str(error), remedy="Export it again", file=recording.file)
        return Examined(recording, {}, None, (problem,), 0.0, 0.0, "")


def examine_all(
    recordings: Sequence[Recording], settings: PlantSettings, features: FeatureSettings, *, cache: bool
) -> Iterator[Examined]:
    return (examine(recording, settings, features, cache=cache) for recording in recordings)


def examine_samples(
    samples: ArrayLike,
    rate_hz: float,
    rpm: float | None,
    settings: PlantSettings,
    machine_name: str | None,
    features: FeatureSettings,
) -> Examined:
    setup = settings.setup(machine_name)
    array = np.atleast_2d(np.asarray(samples, np.float32))
    array = np.ascontiguousarray(array.T if array.shape[0] > array.shape[1] else array)
    channels = Channels(array, tuple(f"channel {i + 1}" for i in range(len(array))), setup.sensors[0].units)
    vibration, current = (channels, None) if setup.sensors[0].kind == "vibration" else (None, channels)
    segment = Segment(vibration, current, rate_hz, rpm or setup.machine.rpm, setup.machine)
    return _examine(Recording(Path(), "samples", rpm=rpm, machine=machine_name), [segment], features)


def _examine(recording: Recording, segments: Iterable[Segment], features: FeatureSettings) -> Examined:
    [segment] = segments
    found = extract(segment, features)
    channels = segment.vibration or segment.current
    assert channels
    return Examined(
        recording,
        found.blocks,
        merge_measurements([found.measurements]) if found.measurements else None,
        tuple(problem.at(recording.file) for problem in found.problems),
        channels.samples.shape[1] / segment.rate_hz,
        segment.rate_hz,
        hashlib.sha256(channels.samples.data).hexdigest(),
    )
