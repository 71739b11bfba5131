"""The figures that an analyst would quote from a recording."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from fedfault_common.validation import Settings

Fault = Literal["outer_race", "inner_race", "ball", "cage"]


class Comb(Settings):
    """Evenly spaced peaks in the envelope spectrum, or the best that was found where they would be.

    `harmonics` lists the multiples that stand clear of the floor, 1 being `frequency_hz` itself, and `level_db` is the
    height of the tallest. `strength` is on the scale of the network's input: about 0 for noise, 2 or more when plain.
    """

    frequency_hz: float
    order: float
    harmonics: tuple[int, ...]
    level_db: float
    strength: float


class Measurements(Settings):
    """`rpm` is the shaft speed as refined from the signal. `combs` is empty where the fault orders are not known."""

    seconds: float
    rpm: float | None = None
    combs: dict[Fault, Comb] = {}
    velocity_rms_mm_s: float | None = None


def merge_measurements(parts: Sequence[Measurements | None]) -> Measurements | None:
    """One set of figures for a recording that was read in several segments."""
    measured = [part for part in parts if part is not None]
    if not measured:
        return None
    speeds = [part.rpm for part in measured if part.rpm is not None]
    velocities = [(p.velocity_rms_mm_s**2, p.seconds) for p in measured if p.velocity_rms_mm_s is not None]
    faults = dict.fromkeys(fault for part in measured for fault in part.combs)
    return Measurements(
        seconds=sum(part.seconds for part in measured),
        rpm=float(np.median(speeds)) if speeds else None,
        combs={fault: typical([p.combs[fault] for p in measured if fault in p.combs]) for fault in faults},
        velocity_rms_mm_s=(sum(v * s for v, s in velocities) / sum(s for _, s in velocities)) ** 0.5
        if velocities
        else None,
    )


def typical(combs: Sequence[Comb]) -> Comb:
    """The comb of median strength, so that every figure quoted was really measured."""
    return sorted(combs, key=lambda comb: comb.strength)[len(combs) // 2]
