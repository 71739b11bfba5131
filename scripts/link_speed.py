"""Time a round over gRPC with TLS beside the same round in memory, and the server as the plants grow in number.

    python scripts/link_speed.py [--plants 3 10 30 100]

Each figure is the median over the rounds of one run, in a process of its own. The plants are real clients on synthetic
recordings. Close other programs first: only the server's CPU time and memory hold on a busy computer.
"""

import argparse
import json
import multiprocessing
import os
import resource
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

ROUNDS = 20


class Figures(NamedTuple):
    round_ms: float
    cpu_ms: float
    peak_mb: float


def measure(folders: list[Path], out: Path, *, in_memory: bool) -> Figures:
    from fedfault.memory import train_in_memory
    from fedfault.simulation import simulate
    from fedfault.synthetic import DEMO_CLASSES
    from fedfault_client.site import FolderSite
    from fedfault_common.logs import configure_logs
    from fedfault_common.settings import Federation
    from fedfault_server.aggregation import RULES

    configure_logs(quiet=True)
    federation, marks = Federation(classes=DEMO_CLASSES, rounds=ROUNDS + 1), []

    class Timed(RULES[federation.recipe.aggregation]):  # one is made in each round
        def __init__(self, *arguments: Any) -> None:
            marks.append((time.perf_counter(), time.process_time()))
            super().__init__(*arguments)

    if in_memory:
        train_in_memory(federation, [FolderSite(folder, out / folder.name) for folder in folders], out, rule=Timed)
    else:
        simulate(federation, folders, out, rule=Timed)
    wall, cpu = (1000 * median(late - early for early, late in pairwise(clock)) for clock in zip(*marks, strict=True))
    return Figures(wall, cpu, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def write_plants(folder: Path, count: int) -> list[Path]:
    """The demo's three plants over and over, under new names."""
    from fedfault.synthetic import write_demo

    demo, copies = write_demo(folder / "demo").plants, [folder / f"plant-{number}" for number in range(count)]
    for number, copy in enumerate(copies):
        original = demo[number % len(demo)]
        shutil.copytree(original, copy, copy_function=os.link, ignore=shutil.ignore_patterns("plant.toml"))
        settings = (original / "plant.toml").read_text()
        (copy / "plant.toml").write_text(settings.replace(json.dumps(original.name), json.dumps(copy.name)))
    return copies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--plants", type=int, nargs="+", default=[3, 10, 30, 100])
    counts = parser.parse_args().plants
    afresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory(prefix="fedfault-speed-") as scratch, afresh:
        work = Path(scratch)
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", XDG_CACHE_HOME=str(work / "cache"))
        plants = write_plants(work, max(counts))
        print("plants  in memory, ms  gRPC, ms  ratio  server CPU a plant, ms  server memory, MB")
        for count in counts:
            memory = afresh.submit(measure, plants[:count], work / f"memory-{count}", in_memory=True).result()
            link = afresh.submit(measure, plants[:count], work / f"link-{count}", in_memory=False).result()
            print(
                f"{count:6}  {memory.round_ms:13.1f}  {link.round_ms:8.1f}  {link.round_ms / memory.round_ms:5.2f}  "
                f"{link.cpu_ms / count:22.2f}  {link.peak_mb:17.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
