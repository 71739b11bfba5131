"""The `bearing` block."""

import numpy as np

from fedfault_client.features.envelope import STEP, order_spectra
from fedfault_client.features.measurements import Comb, Fault
from fedfault_client.machine import Bearing
from fedfault_client.segment import Samples


def bearing_block(
    windows: Samples, rate_hz: float, rpm: float, bearing: Bearing | None
) -> tuple[Samples, dict[Fault, Comb]]:
    bearing = bearing or Bearing(bpfo=3.5, bpfi=5.5, bsf=2.3, ftf=0.4)
    spectra = order_spectra(windows, rate_hz, rpm)
    orders: dict[Fault, float] = {
        "outer_race": bearing.bpfo,
        "inner_race": bearing.bpfi,
        "ball": 2 * bearing.bsf,
        "cage": bearing.ftf,
    }
    columns, combs = [], {}
    for fault, order in orders.items():
        at = np.outer(order * np.linspace(0.975, 1.025, 51), np.arange(1, 5)) / STEP
        teeth = np.log1p(spectra[:, np.minimum(np.rint(at).astype(int), spectra.shape[1] - 1)])
        best = teeth[np.arange(len(teeth)), teeth.sum(-1).argmax(1)] - 1.3
        columns.append(best)
        combs[fault] = Comb(
            frequency_hz=order * rpm / 60,
            order=order,
            harmonics=tuple(int(k) + 1 for k in np.flatnonzero(best.mean(0) > 1.5)),
            level_db=float(4.34 * (best.mean(0).max() + 1.3)),
            strength=float(best.mean()),
        )
    return np.concatenate(columns, 1, dtype=np.float32), combs
