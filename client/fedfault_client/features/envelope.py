"""The envelope order spectrum: how deeply a window's high frequencies pulse, at each multiple of the shaft speed.

The spectrum is whitened bin by bin, which removes the machine's resonances, the sensor's response and every steady
tone (shaft harmonics, hum, gear mesh), and keeps the timing of impacts. What remains carries over between machines.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from fedfault_client.features.transform import Transform, fade_ends, floor_between_peaks, power
from fedfault_client.segment import Samples

LOWEST_ORDER = 4  # below this lie drift and the shaft's own motion, and no impact rings
SLICE_ORDERS = 64
OVERSAMPLING = 3
FADE = 0.15
FLOOR_ORDERS = 2
EMPTY = 1e-4  # bins this far below the average hold only rounding errors, as after resampling to a higher rate
ONE_CHANNEL = 0.7  # the weight of one channel's depth, beside that of all channels together
BAND_EDGES_HZ = (4000, 8000, 16000, 32000)


@dataclass(frozen=True)
class Envelope:
    """Squared modulation depths, shaped (views, orders), at every `step` orders of the stated speed.

    A view is one band of frequencies, heard by all channels together or by one. `floor` is the level between the
    peaks, and `noise`, shaped (views, 1), the level that steady random vibration would give.
    """

    power: Samples
    floor: Samples
    noise: Samples
    step: float
    shaft_hz: float

    @property
    def orders(self) -> NDArray[np.float64]:
        return np.arange(self.power.shape[1]) * self.step


def envelope(window: Transform, shaft_hz: float, top_order: float) -> Envelope:
    per_order = shaft_hz / window.step_hz
    width = round(max(SLICE_ORDERS, 2 * top_order) * per_order)
    bins = window.bins[:, round(LOWEST_ORDER * per_order) :]
    energy = _slice_energies(bins, width)
    size = energy.shape[-1]

    bands = _bands(bins.shape[1] / width, width * window.step_hz)
    counts = np.array([min(stop * width, bins.shape[1]) - start * width for start, stop in bands], np.float32)
    views = np.stack([energy[:, start:stop, : round(size * window.filled)].sum(1) for start, stop in bands], 1)
    views /= counts[:, None]
    noise = 1 / counts[None]
    if len(views) > 1:
        noise = np.concatenate([noise / len(views), np.repeat(noise * ONE_CHANNEL**2, len(views), 0)])
        views = np.concatenate([views.mean(0, keepdims=True), views * ONE_CHANNEL])

    taper = np.ones(views.shape[-1], np.float32)
    fade_ends(taper, FADE)
    taper /= taper.sum()
    views = views.reshape(-1, len(taper))
    views -= (views @ taper)[:, None]
    step = 1 / (OVERSAMPLING * per_order)
    depths = power(fft.rfft(views * taper, OVERSAMPLING * size)[:, : int(top_order / step) + 1])
    floor = floor_between_peaks(depths, round(FLOOR_ORDERS / step))
    return Envelope(depths, floor, noise.reshape(-1, 1) * size * (taper @ taper), step, shaft_hz)


def _slice_energies(bins: NDArray[np.complex64], width: int) -> Samples:
    """The squared envelope of each run of `width` whitened bins, shaped (channels, slices, time).

    Many short inverse transforms cost less than a long one, and their energies add up to that of any wider band.
    """
    channels, count = bins.shape
    magnitude = np.abs(bins)
    magnitude += EMPTY * magnitude.mean(-1, keepdims=True) + np.float32(1e-20)
    white = np.zeros((channels, -(-count // width) * width), np.complex64)
    np.multiply(bins, np.reciprocal(magnitude, out=magnitude), out=white[:, :count])
    size = fft.next_fast_len(3 * width // 2, real=True)  # so that nothing folds back below half the width
    return power(fft.ifft(white.reshape(channels, -1, width), size, norm="forward"))


def _bands(slices: float, slice_hz: float) -> list[tuple[int, int]]:
    """Runs of slices: all of them, and each octave, since impacts often ring in only one."""
    inner = {max(1, round(edge / slice_hz)) for edge in BAND_EDGES_HZ}
    edges = [0, *sorted(edge for edge in inner if 1.4 * edge < slices), int(np.ceil(slices))]
    return list(dict.fromkeys([(0, edges[-1]), *pairwise(edges)]))
