"""The `bearing` block: for each part of the bearing, how plainly one window shows a defect in it."""

from dataclasses import dataclass

import numpy as np

from fedfault_client.features.blind import NOT_A_DRIVE, any_comb, likely_faults
from fedfault_client.features.combs import SEARCH, TEETH, Fit, Peaks, find_peaks, strength
from fedfault_client.features.envelope import Envelope, envelope
from fedfault_client.features.measurements import FAULTS, PLAIN, Comb, Fault
from fedfault_client.features.transform import Transform
from fedfault_client.machine import Bearing, Machine

TYPICAL = Bearing(bpfo=3.6, bpfi=5.4, bsf=2.3, ftf=0.4)  # one with nine balls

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


def highest_order(bearing: Bearing | None) -> float:
    return max(fault_orders(bearing or TYPICAL).values())


def bearing_envelope(window: Transform, shaft_hz: float, bearing: Bearing | None) -> Envelope:
    """The envelope up to the last tooth of any comb, and the sideband above it."""
    return envelope(window, shaft_hz, max(32, TEETH[-1] * SEARCH[-1] * highest_order(bearing) + 1))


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
            other = peaks.describe(any_comb(peaks, NOT_A_DRIVE))
    else:
        fit = any_comb(peaks)
        row = {fault: share * fit.strength for fault, share in likely_faults(peaks, fit.order).items()}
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


def _hump(spectra: Envelope, order: float) -> float:
    """How far the envelope's floor around an order rises above that of steady vibration, on the network's scale."""
    near = spectra.power[:, np.abs(spectra.orders - order) < HUMP_ORDERS]
    floor = np.sort(near)[:, near.shape[1] // 2, None] / np.log(2)
    return strength(float(np.log((floor + STEADY**2) / (spectra.noise + STEADY**2)).max()) / HALF_STRENGTH_HUMP)
