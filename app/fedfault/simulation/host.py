"""The host of a simulation. It reads a plan from standard input, forks the plants and the server, and watches them."""

import gc
import os
import sys
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from fedfault.simulation.plan import Plan
from fedfault.simulation.processes import Brood, or_fail, stop_when_closed
from fedfault.simulation.roles import Readiness, run_plant, run_server
from fedfault.simulation.run_folder import PLANTS_FOLDER, clear_for_a_run
from fedfault_common.errors import FedfaultError
from fedfault_common.locks import locked
from fedfault_common.logs import configure_logs, log
from fedfault_common.model import MODEL_FILE


@dataclass(frozen=True)
class _Plant:
    folder: Path
    process: BaseProcess
    pipe: Connection
    name: str
    has_labels: bool


def host(plan: Plan) -> None:
    plan.out.mkdir(parents=True, exist_ok=True)
    busy = f"A simulation is running in {plan.out}. Wait for it, or give another --out."
    with locked(plan.out / ".simulation.lock", or_else=busy), Brood() as brood:
        plants = _start_plants(plan, brood)
        _require_enough(plan, plants)
        clear_for_a_run(plan.out)
        server = brood.fork(partial(or_fail, partial(run_server, plan, {plant.name: plant.pipe for plant in plants})))
        while server.is_alive():
            running = [plant.process.sentinel for plant in plants if plant.process.is_alive()]
            _require_enough(plan, [plant for plant in plants if not plant.process.exitcode])
            wait([server.sentinel, *running])
    if server.exitcode:
        raise FedfaultError(f"The server's process ended with code {server.exitcode}, as if killed or out of memory.")
    for plant in plants:
        if not (plan.out / PLANTS_FOLDER / plant.name / MODEL_FILE).exists():
            log.warning(f"{plant.name} did not stay to the end, so it has no model of its own.", plant=plant.name)


def _start_plants(plan: Plan, brood: Brood) -> list[_Plant]:
    """Those that can train. They all read their recordings at the same time."""
    started = []
    for folder in plan.plant_folders:
        ours, theirs = Pipe()
        started.append((folder, brood.fork(partial(run_plant, plan, folder, theirs)), ours))
        theirs.close()
    stop_when_closed(sys.stdin.fileno())

    plants: dict[str, _Plant] = {}
    for folder, process, pipe in started:
        try:
            ready = Readiness.model_validate_json(pipe.recv_bytes())
        except EOFError:
            log.warning(f"Leaving out the plant in {folder}, which cannot train.")
            continue
        plant = _Plant(folder, process, pipe, ready.name, ready.has_labels)
        # Names become folders, and some disks ignore case.
        if (first := plants.setdefault(plant.name.casefold(), plant)) is not plant:
            raise FedfaultError(
                f"The plants in {first.folder} and {folder} have the same name, {plant.name}. "
                "Give each folder once, and each its own `name` in plant.toml."
            )
    return list(plants.values())


def _require_enough(plan: Plan, plants: Collection[_Plant]) -> None:
    if len(plants) < plan.federation.min_plants:
        raise FedfaultError(
            f"Only {len(plants)} of {len(plan.plant_folders)} plants can train, and min_plants is "
            f"{plan.federation.min_plants}. Add a plant, mend one (`fedfault check` says how), or lower min_plants."
        )
    if not any(plant.has_labels for plant in plants):
        raise FedfaultError(
            "No plant that can train has labels. Fill in `label` for some recordings in a plant's recordings.csv."
        )


if __name__ == "__main__":
    configure_logs(json=True)
    gc.freeze()  # or each process's collector would touch, and so copy, every page that the imports filled
    or_fail(partial(host, Plan.decode(sys.stdin.buffer.readline())))
    os._exit(0)  # unloading torch takes half a second, and nothing is left to write
