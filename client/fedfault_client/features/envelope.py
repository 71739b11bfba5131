"""Envelope order spectra."""

import numpy as np
from scipy import fft

from fedfault_client.segment import Samples

STEP = 0.0125
TOP = 32.0


def order_spectra(windows: Samples, rate_hz: float, rpm: float) -> Samples:
    """Power over the floor at every STEP orders, (windows, orders)."""
    size = fft.next_fast_len(windows.shape[-1], real=True)
    bins = fft.rfft(windows - windows.mean(-1, keepdims=True), size)
    bins /= np.abs(bins) + np.float32(1e-20)
    bins[..., : int(min(500 / rate_hz, 0.1) * size)] = 0
    envelope = np.abs(fft.ifft(bins, size // 2))
    envelope -= envelope.mean(-1, keepdims=True)
    power = np.abs(fft.rfft(envelope * np.hanning(size // 2).astype(np.float32), 2 * size)) ** 2
    at = np.minimum(np.rint(np.arange(0, TOP, STEP) * rpm / 60 * 4 * size / rate_hz).astype(int), size)
    power = power[..., at]
    return np.asarray((power / (np.median(power, -1, keepdims=True) + 1e-30)).mean(1), np.float32)
