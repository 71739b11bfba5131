"""One segment in, the network's inputs out."""

from dataclasses import dataclass

import numpy as np

from fedfault_client.features.bearing import inspect
from fedfault_client.features.currents import current_features, current_problem, current_window_length
from fedfault_client.features.measurements import Measurements, merge_measurements
from fedfault_client.features.signature import GAIN_COLUMNS, signature
from fedfault_client.features.transform import transform
from fedfault_client.features.windows import even_windows, log_spectrum, sliding_windows
from fedfault_client.problems import Problem
from fedfault_client.segment import Samples, Segment
from fedfault_common.feature_settings import Block, FeatureSettings


@dataclass(frozen=True)
class Extraction:
    """Each block is (windows, width), with the same rows. With nothing usable: no blocks, and a `skipped` problem."""

    blocks: dict[Block, Samples]
    problems: tuple[Problem, ...]
    measurements: Measurements | None


def skipped(cause: str) -> Extraction:
    return Extraction({}, (Problem(severity="skipped", cause=cause, remedy="Check the sensor and record again"),), None)


def extract(segment: Segment, settings: FeatureSettings) -> Extraction:
    rate, rpm, machine = segment.rate_hz, segment.rpm or segment.machine.rpm, segment.machine
    present = [channels.samples for channels in (segment.vibration, segment.current) if channels]
    if not present or not all(np.isfinite(s).all() and s.size and np.ptp(s, axis=1).all() for s in present):
        return skipped("A channel is flat or has gaps")
    length = present[0].shape[1]
    measurements = Measurements(seconds=length / rate, rpm=rpm)
    if settings.kind != "physics":
        windows = sliding_windows(np.concatenate(present), settings.window, settings.step).swapaxes(0, 1)
        if not len(windows):
            return skipped("The recording is too short")
        rows = windows if settings.kind == "raw" else log_spectrum(windows)
        return Extraction({settings.kind: rows.reshape(len(rows), -1)}, (), measurements)
    blocks: dict[Block, Samples] = {}
    count = max(1, length // current_window_length(rate, machine.line_frequency_hz))
    if segment.vibration:
        if rpm is None or length / rate * rpm / 60 < 8:
            return skipped("The speed is missing or the recording is too short")
        count = max(1, round(length / rate * rpm / 60 / 20))
        windows = even_windows(segment.vibration.samples, count)
        found = [inspect(transform(window, rate), rpm / 60, machine) for window in windows]
        blocks["bearing"] = np.array([findings.row for findings in found], np.float32)
        columns = signature(windows, rate, rpm)
        blocks["signature"], blocks["level"] = np.delete(columns, GAIN_COLUMNS, 1), columns[:, list(GAIN_COLUMNS)]
        parts = [Measurements(seconds=length / rate / count, rpm=rpm, combs=f.combs) for f in found]
        measurements = merge_measurements(parts) or measurements
    if segment.current:
        if cause := current_problem(segment.current.samples, rate, machine.line_frequency_hz):
            return skipped(cause)
        windows = even_windows(segment.current.samples, count)
        blocks["current"] = current_features(windows, rate, machine.line_frequency_hz, rpm)
    return Extraction(blocks, (), measurements)
