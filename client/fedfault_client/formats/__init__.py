"""Reading recordings."""

import gzip
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from fedfault_client.plant.recording import Recording
from fedfault_client.plant.settings import PlantSettings
from fedfault_client.segment import Channels, Segment


def is_recording(path: Path) -> bool:
    return path.suffix in (".wav", ".mat", ".csv", ".gz") and path.name != "recordings.csv"


def read_segments(recording: Recording, settings: PlantSettings) -> Iterator[Segment]:
    setup = settings.setup(recording.machine)
    sensor, path = setup.sensors[0], recording.path
    rate = sensor.sample_rate_hz
    if path.suffix == ".wav":
        import soundfile

        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    elif path.suffix == ".mat":
        from scipy.io import loadmat

        samples = np.hstack([v for k, v in loadmat(path).items() if any(fnmatch(k, str(c)) for c in sensor.channels)])
    else:
        lines = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
        wanted = [int(c) - 1 for c in sensor.channels] or None
        samples = np.loadtxt(lines.replace(";", ",").splitlines(), delimiter=",", usecols=wanted, ndmin=2)
    names = tuple(f"channel {i + 1}" for i in range(samples.shape[1]))
    channels = Channels(np.ascontiguousarray(samples.T, np.float32), names, sensor.units)
    vibration, current = (channels, None) if sensor.kind == "vibration" else (None, channels)
    yield Segment(vibration, current, float(rate or 0), recording.rpm or setup.machine.rpm, setup.machine)
