"""A whole federation on this computer: the real server and clients, one process each, over mutual TLS on loopback.

The caller starts one fresh interpreter, the host, which imports torch once and forks the rest. Forking the caller
itself could deadlock, since it may have used gRPC or a thread pool already.
"""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fedfault.simulation.plan import Plan
from fedfault_common.errors import FedfaultError
from fedfault_common.logs import log, progress
from fedfault_common.settings import Federation

_ENVIRONMENT = {"GRPC_VERBOSITY": "NONE", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def simulate(federation: Federation, plant_folders: Sequence[Path], out: Path) -> None:
    """Leave the model, rounds.jsonl and each plant's model in `out`. A run that is there already is moved aside."""
    plan = Plan(federation=federation, plant_folders=tuple(plant_folders), out=out)
    pipe = subprocess.PIPE
    command = [sys.executable, "-P", "-m", "fedfault.simulation.host"]
    # In a process group of its own, so that Ctrl-C reaches this process alone, which then stops the host in order.
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, env=_ENVIRONMENT | os.environ, process_group=0
    ) as host:
        assert host.stdin and host.stdout
        failures: list[str] = []
        try:
            host.stdin.write(plan.encode())
            host.stdin.flush()  # and left open: the host stops when it closes, however this process ends
            for _ in progress(_finished_rounds(host.stdout, failures), federation.rounds, "Training"):
                pass
        except BaseException:
            host.terminate()
            host.wait()
            raise
    if failures or host.returncode:
        raise FedfaultError(failures[0] if failures else f"The simulation was ended by code {host.returncode}.")


def _finished_rounds(lines: Iterable[bytes], failures: list[str]) -> Iterator[None]:
    """Log the processes' lines as this process's own, in whichever form its user chose."""
    for line in lines:
        try:
            fields = dict(json.loads(line))
            level, event = fields.pop("level"), fields.pop("event")
        except (ValueError, TypeError, KeyError):
            log.warning(line.decode(errors="replace").rstrip())
            continue
        if fields.get("fatal"):
            failures.append(event)
            continue
        log.log(logging.getLevelNamesMapping()[level.upper()], event, **fields)
        if "loss" in fields:
            yield
