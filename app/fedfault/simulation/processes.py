"""Forked processes that cannot outlive the one that made them."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Self

from fedfault_common.errors import FedfaultError
from fedfault_common.logs import log


class Brood:
    """Its processes are killed when `with` ends. If this one is killed first, they see their lifeline close."""

    def __init__(self) -> None:
        self._processes: list[BaseProcess] = []
        self._lifeline, self._held_end = os.pipe()

    def __enter__(self) -> Self:
        signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
        return self

    def __exit__(self, *_error: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.join()

    def fork(self, work: Callable[[], None]) -> BaseProcess:
        def begin() -> None:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.close(self._held_end)
            stop_when_closed(self._lifeline)
            work()

        process = multiprocessing.get_context("fork").Process(target=begin)
        process.start()
        self._processes.append(process)
        return process


def stop_when_closed(pipe: int) -> None:
    def watch() -> None:
        os.read(pipe, 1)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def or_fail(work: Callable[[], None]) -> None:
    """Turn a failure of `work` into the failure of the whole simulation, which the caller then raises."""
    try:
        work()
    except (FedfaultError, OSError) as error:
        log.error(str(error), fatal=True)
        sys.exit(1)
