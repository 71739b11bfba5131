"""Motor current features: the phases' balance at the line frequency."""

import numpy as np
from numpy.typing import NDArray

CURRENT_NAMES = ("level", "unbalance_real", "unbalance_imaginary")
CYCLES = 30


def current_window_length(rate_hz: float, line_frequency_hz: float | None) -> int:
    return round(CYCLES * rate_hz / (line_frequency_hz or 50))


def current_problem(samples: NDArray[np.float32], rate_hz: float, line_frequency_hz: float | None) -> str | None:
    """Why currents shaped (channels, samples) cannot be diagnosed, or None if they can. One bad phase spoils all."""
    for number, phase in enumerate(samples, 1):
        if not np.isfinite(phase).all() or np.ptp(phase) == 0:
            return f"phase {number} is flat or has gaps"
        power = np.abs(np.fft.rfft((phase - phase.mean()) * np.hanning(len(phase)))) ** 2
        peak = int(power.argmax())
        if power[max(peak - 3, 0) : peak + 4].sum() < power.sum() / 2:
            return f"phase {number} holds noise, with no supply frequency"
    return None


def current_features(
    windows: NDArray[np.float32], rate_hz: float, line_frequency_hz: float | None, rpm: float | None
) -> NDArray[np.float32]:
    """Features shaped (windows, len(CURRENT_NAMES)) from (windows, phases, samples); NaN where not measurable."""
    length = windows.shape[-1]
    spectra = np.fft.rfft((windows - windows.mean(-1, keepdims=True)) * np.hanning(length)) * 4 / length
    phasors = spectra[np.arange(len(windows)), :, np.abs(spectra).sum(1).argmax(-1)]
    features = np.full((len(windows), len(CURRENT_NAMES)), np.nan, np.float32)
    features[:, 0] = np.log(np.abs(phasors).mean(1))
    if windows.shape[1] == 3:
        turn = np.exp(2j * np.pi / 3) ** np.arange(3)
        forward, backward = phasors @ turn, phasors @ turn.conj()
        ratio = np.where(abs(forward) > abs(backward), backward / forward, forward / backward)
        features[:, 1], features[:, 2] = ratio.real, ratio.imag
    return features
