"""Examining a recording so that no file can stop the watch. One that did would stop it again after every restart."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from fedfault_client.examine import examine
from fedfault_client.examined import Examined, from_bytes, to_bytes, unusable
from fedfault_client.plant.recording import Recording
from fedfault_client.plant.settings import PlantSettings
from fedfault_client.problems import skipped
from fedfault_client.workers import worker_count
from fedfault_common.feature_settings import FeatureSettings

_LARGE_BYTES = 2**24


def examine_shielded(recording: Recording, settings: PlantSettings, features: FeatureSettings, size: int) -> Examined:
    threads = worker_count() if size > _LARGE_BYTES else 1
    try:
        if recording.path.suffix.lower() != ".mat":
            return examine(recording, settings, features, cache=False, threads=threads)
        # SciPy's MATLAB reader can crash on a damaged file, and a process with threads cannot safely fork itself.
        forks = multiprocessing.get_context("forkserver")
        forks.set_forkserver_preload([__name__, "fedfault_client.formats.matlab"])
        with ProcessPoolExecutor(1, forks) as pool:
            return from_bytes(pool.submit(_examined, recording, settings, features, threads).result(), recording)
    except Exception as error:
        cause = f"Reading the file failed ({type(error).__name__})"
        return unusable(recording, skipped(cause, "Export it again, or in another format"))


def _examined(recording: Recording, settings: PlantSettings, features: FeatureSettings, threads: int) -> bytes:
    return to_bytes(examine(recording, settings, features, cache=False, threads=threads))
