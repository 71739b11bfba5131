"""A segment's envelope order spectrum, for a reader's eye."""

from dataclasses import dataclass

import numpy as np

from fedfault_client.features.envelope import STEP, order_spectra
from fedfault_client.segment import Samples, Segment


@dataclass(frozen=True)
class OrderSpectrum:
    """Decibels above the floor against multiples of the shaft speed, `rpm`, as refined from the signal."""

    orders: Samples
    level_db: Samples
    rpm: float


def envelope_order_spectrum(segment: Segment) -> OrderSpectrum | None:
    """None where the segment has no usable vibration."""
    rpm = segment.rpm or segment.machine.rpm
    if segment.vibration is None or rpm is None:
        return None
    power = order_spectra(np.nan_to_num(segment.vibration.samples)[None], segment.rate_hz, rpm)[0]
    return OrderSpectrum(np.arange(len(power), dtype=np.float32) * STEP, 10 * np.log10(power + 1e-3), rpm)
