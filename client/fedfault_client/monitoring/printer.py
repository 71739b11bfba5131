"""Events as JSON lines on standard output."""

from fedfault_client.monitoring.history import History

_READER = "standard output"


class Printer:
    """An event is printed after it is recorded, so a crash between the two loses no line."""

    def __init__(self, history: History) -> None:
        self._history = history
        history.enrol(_READER)

    def deliver(self) -> None:
        for number, line in self._history.unread(_READER):
            print(line, flush=True)
            self._history.mark_read(_READER, number)
