"""The folder that a run is written to."""

from itertools import count
from pathlib import Path

from fedfault_common.errors import FedfaultError
from fedfault_common.logs import log
from fedfault_common.model import MODEL_FILE
from fedfault_common.rounds import ROUNDS_FILE
from fedfault_server.checkpoint import CHECKPOINT_FILE
from fedfault_server.state import SERVER_FILE

PLANTS_FOLDER = "plants"


def clear_for_a_run(out: Path) -> None:
    """Move an earlier run into `out/earlier-N`, so that it is neither lost nor taken for the new one's result."""
    if (out / SERVER_FILE).exists():
        raise FedfaultError(f"{out} is a server's state folder. Give another folder as --out.")
    # File by file, because `plants` may also be where the user keeps the plant folders.
    results = [out / name for name in (MODEL_FILE, ROUNDS_FILE, CHECKPOINT_FILE)]
    if found := [path for path in (*results, *out.glob(f"{PLANTS_FOLDER}/*/{MODEL_FILE}")) if path.exists()]:
        aside = next(folder for number in count(1) if not (folder := out / f"earlier-{number}").exists())
        for path in found:
            target = aside / path.relative_to(out)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
            if path.parent != out and not any(path.parent.iterdir()):
                path.parent.rmdir()
        log.info(f"Moved the run that was in {out} to {aside}.")
