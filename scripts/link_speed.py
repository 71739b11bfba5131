"""Time a round over gRPC with TLS beside the same round in memory, and the server as the plants grow in number.

    python scripts/link_speed.py [--plants 3 10 100]

Each figure is the median over the rounds of one run, in a process of its own. The plants are real clients on synthetic
recordings. Linux only. On a busy computer, wall times mean nothing.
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
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

ROUNDS = 15


class Figures(NamedTuple):
    """A round's times, and the peak memory of the process that runs the server."""

    wall_ms: float
    all_cpu_ms: float
    own_cpu_ms: float
    peak_mb: float


def cpu_seconds_below(pid: str) -> float:
    def threads(process: str, file: str) -> list[list[str]]:
        return [path.read_text().split() for path in Path(f"/proc/{process}/task").glob(f"*/{file}")]

    return sum(
        sum(int(times[0]) for times in threads(child, "schedstat")) / 1e9 + cpu_seconds_below(child)
        for children in threads(pid, "children")
        for child in children
    )


def measure(folders: list[Path], out: Path, *, in_memory: bool) -> Figures:
    from fedfault.memory import train_in_memory
    from fedfault.simulation import simulate
    from fedfault.synthetic import DEMO_CLASSES
    from fedfault_client.site import FolderSite
    from fedfault_common.logs import configure_logs
    from fedfault_common.settings import Federation
    from fedfault_server.aggregation import RULES

    configure_logs(quiet=True)
    federation, starts, ends = Federation(classes=DEMO_CLASSES, rounds=ROUNDS + 1), [], []

    class Timed(RULES[federation.recipe.aggregation]):  # one is made in each round
        def __init__(self, *arguments: Any) -> None:
            ends.append((time.perf_counter(), time.process_time(), below := cpu_seconds_below("self")))
            starts.append((time.perf_counter(), time.process_time(), below))
            super().__init__(*arguments)

    if in_memory:
        train_in_memory(federation, [FolderSite(folder, out / folder.name) for folder in folders], out, rule=Timed)
    else:
        simulate(federation, folders, out, rule=Timed)
    wall, own, below = 1000 * np.median(np.subtract(ends[1:], starts[:-1]), axis=0)
    return Figures(wall, own + below, own, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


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
    parser.add_argument("--plants", type=int, nargs="+", default=[3, 10, 100])
    counts = parser.parse_args().plants
    afresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory(prefix="fedfault-speed-") as scratch, afresh:
        work = Path(scratch)
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", XDG_CACHE_HOME=str(work / "cache"))
        plants = write_plants(work, max(counts))
        print("plants  link    wall, ms  all CPU, ms  server's CPU a plant, ms  server's memory, MB")
        memory = afresh.submit(measure, plants[: counts[0]], work / "memory", in_memory=True).result()
        print(f"{counts[0]:6}  memory  {memory.wall_ms:8.0f}  {memory.all_cpu_ms:11.0f}", flush=True)
        for count in counts:
            link = afresh.submit(measure, plants[:count], work / f"link-{count}", in_memory=False).result()
            print(
                f"{count:6}  gRPC    {link.wall_ms:8.0f}  {link.all_cpu_ms:11.0f}  {link.own_cpu_ms / count:24.1f}  "
                f"{link.peak_mb:19.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
