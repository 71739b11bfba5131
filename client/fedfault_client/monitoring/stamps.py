"""Telling whether a file has changed, has only grown, or is still being written."""

import fcntl
import hashlib
import os
import signal
import sys
from pathlib import Path
from typing import NamedTuple

_TAIL_BYTES = 4096


class Stamp(NamedTuple):
    """A copy can keep `modified_ns`, but not `changed_ns`."""

    size: int
    modified_ns: int
    changed_ns: int


def stamp_of(path: Path) -> Stamp | None:
    """None where there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def tail_digest(path: Path, size: int) -> str:
    """Identifies the bytes just before `size`. They stay as they are when a file grows, though its header may not."""
    try:
        with path.open("rb") as file:
            file.seek(max(size - _TAIL_BYTES, 0))
            return hashlib.sha256(file.read(min(size, _TAIL_BYTES))).hexdigest()[:16]
    except OSError:
        return ""


def open_for_writing(path: Path) -> bool | None:
    """Linux grants a read lease only on a file that nobody is writing. None where it will not say."""
    if sys.platform != "linux":
        return None
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        # A writer who came during the lease would otherwise raise SIGIO, which ends the process.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return True if isinstance(error, BlockingIOError) else None
    finally:
        os.close(descriptor)
    return False
