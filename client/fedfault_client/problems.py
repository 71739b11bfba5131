"""Something wrong with a plant's files, and what to do about it."""

from typing import Literal

from fedfault_common.validation import Settings


class Problem(Settings):
    """An `error` stops the plant, `skipped` leaves one recording out, and a `warning` loses part of one at most."""

    severity: Literal["error", "skipped", "warning"]
    cause: str
    remedy: str
    file: str = ""
    line: int | None = None

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}{': ' if place else ''}{self.cause}. {self.remedy}."
