"""What tells severity on machines of one type: the level, the spectrum's shape and the shaft's harmonics."""

import numpy as np
from numpy.typing import NDArray

BAND_EDGES_HZ = 125 * 2 ** (np.arange(16) / 2)
SIGNATURE_NAMES = ("level", *(f"band_{edge:.0f}_hz" for edge in BAND_EDGES_HZ[:-1]))
GAIN_COLUMNS = (0,)


def signature(windows: NDArray[np.float32], rate_hz: float, rpm: float) -> NDArray[np.float32]:
    """Features shaped (windows, len(SIGNATURE_NAMES)) from (windows, channels, samples); NaN where not measurable."""
    length = windows.shape[-1]
    centred = windows - windows.mean(-1, keepdims=True)
    power = (np.abs(np.fft.rfft(centred * np.hanning(length)) / length) ** 2).mean(1)
    edges = np.ceil(BAND_EDGES_HZ * length / rate_hz).astype(int)
    total = power.sum(-1)
    features = np.full((len(windows), len(SIGNATURE_NAMES)), np.nan, np.float32)
    features[:, 0] = np.log(total) / 2 - np.log(rpm / 60)
    for band, (low, high) in enumerate(zip(edges, edges[1:], strict=False)):
        if low < high <= power.shape[-1]:
            features[:, 1 + band] = np.log(power[:, low:high].sum(-1) / total + 1e-12) / 2
    return features
