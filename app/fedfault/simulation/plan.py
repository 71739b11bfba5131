"""What the caller asks of the host."""

import json
from pathlib import Path
from typing import Self

from fedfault_common.settings import Federation
from fedfault_common.validation import Settings


class Plan(Settings):
    federation: Federation
    plant_folders: tuple[Path, ...]
    out: Path

    def encode(self) -> bytes:
        return json.dumps(self.model_dump(), default=str).encode() + b"\n"

    @classmethod
    def decode(cls, line: bytes) -> Self:
        return cls.model_validate(json.loads(line))
