"""A segment's envelope order spectrum, for a reader's eye."""

from dataclasses import dataclass

import numpy as np

from fedfault_client.features.bearing import bearing_envelope
from fedfault_client.features.transform import transform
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
    window = transform(np.nan_to_num(segment.vibration.samples), segment.rate_hz)
    found = bearing_envelope(window, rpm / 60, segment.machine.bearing)
    return OrderSpectrum(found.orders.astype(np.float32), 10 * np.log10(found.power[0] / found.floor[0] + 1e-3), rpm)
