"""Importing torch and Flower without the garbage collector's help."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def heavy_imports() -> Iterator[None]:
    """They make countless objects that last to the end, which it would search again and again, and at exit too."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
