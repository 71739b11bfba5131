"""Reading recordings: a file becomes a table of columns, and the table's signals become segments."""

from collections.abc import Iterator

from fedfault_client.formats.opening import is_recording
from fedfault_client.formats.segments import file_segments
from fedfault_client.plant.recording import Recording
from fedfault_client.plant.settings import PlantSettings
from fedfault_client.segment import Segment

__all__ = ["is_recording", "read_segments"]


def read_segments(recording: Recording, settings: PlantSettings) -> Iterator[Segment]:
    """A recording's samples, without the warnings that `examine` collects. A bad file raises `Unreadable`."""
    return file_segments(recording.path, settings.setup(recording.machine), recording.rpm, [])
