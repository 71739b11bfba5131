"""What every reader makes of a file: named columns that can be read a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedfault_client.problems import Problem

Values = NDArray[Any]

# How many values a reader decodes at a time, and how many of a column it shows to tell a clock from a signal.
BLOCK_VALUES = 2**20
HEAD_ROWS = 2**15


@dataclass(frozen=True)
class Column:
    """`head` holds the first values of a column that could be a clock. One that is not `numeric` is never read."""

    name: str
    rate_hz: float | None = None
    length: int | None = None
    head: NDArray[np.float64] | None = None
    unit: str = ""
    numeric: bool = True


@dataclass(frozen=True)
class Table:
    """`read` takes column positions and yields blocks, each with one array a column. It may add to `problems`."""

    columns: Sequence[Column]
    read: Callable[[Sequence[int]], Iterator[Sequence[Values]]]
    problems: list[Problem] = field(default_factory=list)


def spans(length: int, width: int) -> Iterator[slice]:
    """Cut `length` rows of `width` columns into blocks."""
    rows = max(BLOCK_VALUES // width, 1)
    return (slice(start, min(start + rows, length)) for start in range(0, length, rows))
