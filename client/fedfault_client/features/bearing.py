"""The `bearing` block: for each part of the bearing, how plainly one window shows a defect in it."""

from dataclasses import dataclass

import numpy as np

from fedfault_client.features.combs import SEARCH, TEETH, Fit, Peaks, find_peaks, strength
from fedfault_client.features.envelope import Envelope, envelope
from fedfault_client.features.measurements import FAULTS, PLAIN, Comb, Fault
from fedfault_client.features.transform import Transform
from fedfault_client.machine import Bearing, Machine

# Bearings with 7 to 16 balls have their race and ball orders in this range. The cage's is much the same in all.
ANY_ORDER = np.geomspace(2.3, 10, 1000)
TYPICAL = Bearing(bpfo=3.6, bpfi=5.4, bsf=2.3, ftf=0.4)

HUMP_ORDERS = 0.7  # a ball's impacts wander, and the cage modulates them: they smear this far around its order
STEADY = 0.015  # the depth of random pulsing that sound machines show
HALF_STRENGTH_HUMP = 1.2


@dataclass(frozen=True)
class Findings:
    """`row` follows FAULTS. `other` is the best comb at any order, looked for where no known order has a plain one."""

    row: tuple[float, ...]
    combs: dict[Fault, Comb]
    other: Comb | None
    irregular: float


def fault_orders(bearing: Bearing) -> dict[Fault, float]:
    # A ball's defect strikes both races in each spin.
    return {"outer_race": bearing.bpfo, "inner_race": bearing.bpfi, "ball": 2 * bearing.bsf, "cage": bearing.ftf}


def bearing_envelope(window: Transform, shaft_hz: float, bearing: Bearing | None) -> Envelope:
    """The envelope up to the last tooth of any comb, and the sideband above it."""
    highest = max(fault_orders(bearing).values()) if bearing else 7.5
    return envelope(window, shaft_hz, max(32, TEETH[-1] * SEARCH[-1] * highest + 1))


def inspect(window: Transform, shaft_hz: float, machine: Machine) -> Findings:
    peaks = find_peaks(bearing_envelope(window, shaft_hz, machine.bearing), machine.line_frequency_hz)
    orders = fault_orders(machine.bearing or TYPICAL)
    other, combs = None, {}
    if machine.bearing:
        fits, combs = _known_combs(peaks, orders)
        leader = max(fit.score for fit in fits.values()) + 1e-9
        # Two plain combs both come near full strength, so the weaker gives way.
        row = {fault: fit.strength * fit.score / leader for fault, fit in fits.items()}
        if max(row.values()) < PLAIN:
            other = peaks.describe(_any_comb(peaks))
    else:
        fit = _any_comb(peaks)
        row = {fault: share * fit.strength for fault, share in _likely_faults(peaks, fit.order).items()}
        other = peaks.describe(fit)

    # A damaged race roughens the whole envelope. Where neither race has a comb, the roughness is a ball's.
    races = min(1, (row["outer_race"] + row["inner_race"]) / PLAIN)
    irregular = (1 - races) * _hump(peaks.envelope, orders["ball"])
    row["ball"] = max(row["ball"], irregular)
    return Findings(tuple(row[fault] for fault in FAULTS), combs, other, irregular)


def _known_combs(peaks: Peaks, orders: dict[Fault, float]) -> tuple[dict[Fault, Fit], dict[Fault, Comb]]:
    """Each fault's comb. The best one keeps its harmonics and sidebands, which often fall on another's teeth."""
    first = {fault: peaks.fit(order * SEARCH) for fault, order in orders.items() if fault != "cage"}
    best = max(first, key=lambda fault: first[fault].score)
    shaft = first[best].order / orders[best]
    rest = peaks.without(first[best].order, shaft * (orders["cage"] if best == "ball" else 1))
    fits = {fault: first[best] if fault == best else rest.fit(order * SEARCH) for fault, order in orders.items()}
    return fits, {fault: (peaks if fault == best else rest).describe(fit) for fault, fit in fits.items()}


def _any_comb(peaks: Peaks) -> Fit:
    """The best comb at any order. Every second or third tooth of a comb is a comb too, so prefer the whole one."""
    best = peaks.fit(ANY_ORDER)
    for divisor in (3, 2):
        if best.order / divisor >= ANY_ORDER[0]:
            whole = peaks.fit(best.order / divisor * np.linspace(0.998, 1.002, 5))
            if whole.score > 0.8 * best.score:
                return whole
    return best


def _likely_faults(peaks: Peaks, order: float) -> dict[Fault, float]:
    """Share a comb among the faults when the bearing's orders are not known.

    A defect that moves through the load zone has sidebands: at the shaft's speed on the inner race, and at the cage's
    on a ball. An inner race's order is also half as high again as the outer's.
    """
    spectra = peaks.envelope
    teeth = order * TEETH[:3]

    def depth(offset: float) -> float:
        places = np.rint(np.add.outer(teeth, [-offset, offset]) / spectra.step).astype(int)
        return float(np.maximum(spectra.power[0, places] - 2 * spectra.floor[0, places], 0).mean()) ** 0.5

    carrier = depth(0) + 1e-9
    shaft = max(depth(offset) for offset in (0.98, 1, 1.02)) / carrier
    cage = max(depth(offset) for offset in (0.36, 0.38, 0.4, 0.42, 0.44)) / carrier
    ball = _step((cage - shaft - 0.2) / 0.1)
    inner = _step(np.log(order / 4.6) / 0.2 + (min(shaft, 0.4) - 0.15) / 0.1)
    return {"outer_race": (1 - ball) * (1 - inner), "inner_race": (1 - ball) * inner, "ball": ball, "cage": 0.0}


def _step(value: float) -> float:
    return float(1 + np.tanh(value)) / 2


def _hump(spectra: Envelope, order: float) -> float:
    """How far the envelope's floor around an order rises above that of steady vibration, on the network's scale."""
    near = spectra.power[:, np.abs(spectra.orders - order) < HUMP_ORDERS]
    floor = np.sort(near)[:, near.shape[1] // 2, None] / np.log(2)
    return strength(float(np.log((floor + STEADY**2) / (spectra.noise + STEADY**2)).max()) / HALF_STRENGTH_HUMP)
