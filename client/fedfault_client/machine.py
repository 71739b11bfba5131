"""What a plant says about a machine and its sensors."""

from typing import Literal

from pydantic import PositiveFloat

from fedfault_common.validation import Settings


class Bearing(Settings):
    """Fault frequencies, in multiples of shaft speed."""

    bpfo: PositiveFloat
    bpfi: PositiveFloat
    bsf: PositiveFloat
    ftf: PositiveFloat


class Sensor(Settings):
    kind: Literal["vibration", "current"] = "vibration"
    sample_rate_hz: PositiveFloat | None = None
    channels: tuple[str | int, ...] = ()
    units: Literal["g", "m/s2", "mm/s2", "m/s", "mm/s", "in/s"] | None = None


class Machine(Settings):
    bearing: Bearing | None = None
    rpm: PositiveFloat | None = None
    line_frequency_hz: PositiveFloat | None = None
    velocity_alert_mm_s: PositiveFloat | None = None
    velocity_danger_mm_s: PositiveFloat | None = None
