"""Combs: the evenly spaced peaks that a defect leaves in the envelope spectrum."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fedfault_client.features.envelope import Envelope
from fedfault_client.features.measurements import Comb
from fedfault_client.segment import Samples

Orders = NDArray[np.float64]

TEETH = np.arange(1, 5)
WEIGHTS = np.array([0.4, 0.3, 0.2, 0.1], np.float32)
MISSING_TOOTH = 0.1  # added to each tooth's height, so that a comb survives the loss of one
SEARCH = np.linspace(0.965, 1.035, 71)  # a nameplate speed may be 2% off, and the balls slip as well
PEAK_ORDERS = 0.07  # half the width of a peak, in a window of 20 revolutions

SHALLOW = 0.03  # sound machines pulse this deeply, which a quiet, wide-band sensor would show as a tall peak
MAINS_DEPTH = 0.08  # pulsing at twice the mains frequency is put down to the supply, up to this depth
CLEAR_DB = 10

FULL_STRENGTH = 3.0
HALF_STRENGTH_SCORE = 0.65


class Fit(NamedTuple):
    """A comb's order, in multiples of the stated speed, and the typical height of its teeth."""

    order: float
    score: float

    @property
    def strength(self) -> float:
        return strength(self.score / HALF_STRENGTH_SCORE)


def strength(ratio: float) -> float:
    """The network's scale, half full at a ratio of 1. It is flat at both ends, where only the machines differ."""
    rise = max(ratio, 0.0) ** 3
    return FULL_STRENGTH * rise / (1 + rise)


@dataclass(frozen=True)
class Peaks:
    """How far the envelope stands out at each order, in nepers, in the view that shows it best."""

    envelope: Envelope
    heights: Samples

    def at(self, orders: Orders) -> Samples:
        return self.heights[self._places(orders)]

    def fit(self, orders: Orders) -> Fit:
        """The best comb among these orders. Its teeth are averaged geometrically: one stray peak is no comb."""
        scores = np.exp(np.log(self.at(orders[:, None] * TEETH) + MISSING_TOOTH) @ WEIGHTS) - MISSING_TOOTH
        best = np.flatnonzero(scores == scores.max())
        return Fit(float(orders[best[len(best) // 2]]), max(float(scores[best[0]]), 0.0))

    def without(self, order: float, sideband: float) -> "Peaks":
        """What is left once a comb and two pairs of its sidebands are accounted for."""
        orders = self.envelope.orders
        offsets = orders - order * np.rint(orders / order)
        offsets -= sideband * np.clip(np.rint(offsets / sideband), -2, 2)
        return replace(self, heights=self.heights * (np.abs(offsets) > PEAK_ORDERS))

    def describe(self, fit: Fit) -> Comb:
        places = self._places(fit.order * TEETH)
        ratios = (self.envelope.power[:, places] / self.envelope.floor[:, places]).max(0)
        levels = 10 * np.log10(np.maximum(ratios, 1)) * (self.heights[places] > 0)
        return Comb(
            frequency_hz=fit.order * self.envelope.shaft_hz,
            order=fit.order,
            harmonics=tuple(TEETH[levels >= CLEAR_DB].tolist()),
            level_db=float(levels.max()),
            strength=fit.strength,
        )

    def _places(self, orders: Orders) -> NDArray[np.intp]:
        return np.minimum(np.rint(orders / self.envelope.step).astype(np.intp), len(self.heights) - 1)


def find_peaks(envelope: Envelope, line_frequency_hz: float | None) -> Peaks:
    """Peaks count only for what the shaft's harmonics and the mains do not explain."""
    excess = envelope.power.copy()
    # A harmonic of the shaft is about as tall as those on either side of it. A defect's peak tops its sidebands.
    turn = round(1 / envelope.step)
    excess[:, turn:-turn] -= np.sqrt(envelope.power[:, : -2 * turn] * envelope.power[:, 2 * turn :])
    orders = envelope.orders
    from_mains = np.zeros(len(orders), bool)
    for hertz in (line_frequency_hz,) if line_frequency_hz else (50, 60):
        pulse = 2 * hertz / envelope.shaft_hz
        from_mains |= np.abs(orders - pulse * np.rint(orders / pulse)) < PEAK_ORDERS
    excess -= from_mains * np.float32(MAINS_DEPTH**2)
    ratios = (excess / (envelope.floor + np.float32(SHALLOW**2))).max(0)
    return Peaks(envelope, np.log1p(np.maximum(ratios, 0)) / 2)
