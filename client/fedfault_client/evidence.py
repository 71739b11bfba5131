"""Why a verdict should be believed, or doubted, in an analyst's words."""

from typing import Literal

from fedfault_client.features.measurements import Measurements
from fedfault_client.machine import Machine
from fedfault_common.validation import Settings


class Evidence(Settings):
    """`supports` is None where the measurements say nothing for or against the verdict."""

    text: str
    supports: bool | None
    velocity_zone: Literal["normal", "alert", "danger"] | None = None
    measurements: Measurements | None = None


def explain(measurements: Measurements | None, verdict_class: str, machine: Machine) -> Evidence:
    if measurements is None:
        return Evidence(text="nothing could be measured", supports=None)
    plain = {fault: comb for fault, comb in measurements.combs.items() if comb.strength > 1.5}
    text = "; ".join(
        f"{fault.replace('_', ' ')}: peaks at {comb.frequency_hz:.1f} Hz ({comb.order:.3f} × shaft speed), "
        f"{comb.level_db:.0f} dB above the floor"
        for fault, comb in plain.items()
    )
    supports = not plain if verdict_class == "healthy" else any(verdict_class.startswith(f) for f in plain)
    return Evidence(text=text or "no peaks at the fault orders", supports=supports, measurements=measurements)
