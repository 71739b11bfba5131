#!/usr/bin/env python3
"""Time `init` and `check` on synthetic plants of awkward shapes, and `train` as a plant grows. Linux only.

    scripts/scale.py shapes [NAME...]
    scripts/scale.py growth --gigabytes 1 10

Each plant is written to a temporary folder, with a cache of its own, and deleted afterwards.
"""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile

from fedfault.synthetic import DEMO_CLASSES, SyntheticMachine, vibration
from fedfault_client.segment import Samples

MACHINE = SyntheticMachine(rate_hz=25600, gain=0.05)
LOOP_SECONDS = 10


@cache
def loop(label: str, channels: int) -> Samples:
    revolutions = LOOP_SECONDS * MACHINE.rpm / 60
    return vibration(replace(MACHINE, axes=channels), label, np.random.default_rng(0), revolutions=revolutions)


def blocks(number: int, seconds: float, channels: int) -> Iterator[Samples]:
    """One stretch of signal serves every file, shifted and scaled so that no two are duplicates."""
    samples = loop(DEMO_CLASSES[number % 3], channels)
    rows, rng = round(seconds * MACHINE.rate_hz), np.random.default_rng(number)
    for start in range(0, rows, len(samples)):
        length = min(len(samples), rows - start)
        first = rng.integers(len(samples) - length + 1)
        yield samples[first : first + length] * np.float32(rng.uniform(0.8, 1.2))


def write_files(plant: Path, count: int, seconds: float, channels: int = 1, form: str = "PCM_16") -> None:
    for number in range(count):
        folder = plant / f"{MACHINE.rpm:g}rpm" / DEMO_CLASSES[number % 3]
        folder.mkdir(parents=True, exist_ok=True)
        if form == "CSV":
            with (folder / f"{number}.csv").open("w") as text:
                for start, block in enumerate(blocks(number, seconds, channels)):
                    times = start * LOOP_SECONDS + np.arange(len(block)) / MACHINE.rate_hz
                    np.savetxt(text, np.c_[times, block], "%.7f", ",")
        else:
            with soundfile.SoundFile(folder / f"{number}.wav", "w", MACHINE.rate_hz, channels, form) as sound:
                for block in blocks(number, seconds, channels):
                    sound.write(block)


SHAPES: dict[str, Callable[[Path], None]] = {
    "short": partial(write_files, count=1, seconds=1),
    "hour": partial(write_files, count=1, seconds=3600),
    "1000-files": partial(write_files, count=1000, seconds=0.7),
    "10000-files": partial(write_files, count=10_000, seconds=0.7),
    "csv": partial(write_files, count=1, seconds=240, channels=3, form="CSV"),
    "16-channels": partial(write_files, count=1, seconds=120, channels=16),
}


def family_megabytes(pid: int) -> float:
    """The memory of a process and its workers, with each page that they share counted once."""
    with contextlib.suppress(OSError):
        own = re.findall(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return sum(map(int, own)) / 1024 + sum(family_megabytes(int(child)) for child in children)
    return 0


def timed(title: str, work: Path, *words: object) -> None:
    command = [sys.executable, "-m", "fedfault", "--quiet", *map(str, words)]
    environment = os.environ | {"XDG_CACHE_HOME": str(work / "cache")}
    started, before, peak = time.monotonic(), os.times(), 0.0
    with (work / "output").open("w") as output, subprocess.Popen(command, stdout=output, env=environment) as process:
        while process.poll() is None:
            peak = max(peak, family_megabytes(process.pid))
            time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{title} failed:\n{(work / 'output').read_text()[-2000:]}")
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"  {title:12} {time.monotonic() - started:7.1f} s {cpu:7.1f} s of CPU {peak:5.0f} MB", flush=True)


@contextlib.contextmanager
def drafted(name: str, write: Callable[[Path], None]) -> Iterator[tuple[Path, Path]]:
    with tempfile.TemporaryDirectory() as scratch:
        work, plant = Path(scratch), Path(scratch, "plant")
        write(plant)
        print(f"{name}: {sum(path.stat().st_size for path in plant.rglob('*.*')) / 1e6:,.1f} MB", flush=True)
        timed("init", work, "init", plant)
        with (plant / "plant.toml").open("a") as settings:
            settings.write(f"bearing = {{ {', '.join(f'{key} = {order}' for key, order in MACHINE.bearing)} }}\n")
        time.sleep(2)  # the cache hashes a file again for as long as it is this young
        yield work, plant


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("shapes").add_argument("names", nargs="*", default=SHAPES, help=", ".join(SHAPES))
    commands.add_parser("growth").add_argument("--gigabytes", nargs="+", type=float, default=[1, 10])
    arguments = parser.parse_args()
    if arguments.command == "shapes":
        for name in arguments.names:
            with drafted(name, SHAPES[name]) as (work, plant):
                timed("check", work, "check", plant)
                timed("check again", work, "check", plant)
        return
    for gigabytes in arguments.gigabytes:
        seconds, channels = 300, 3
        count = round(gigabytes * 1e9 / (seconds * MACHINE.rate_hz * channels * 4))
        write = partial(write_files, count=count, seconds=seconds, channels=channels, form="FLOAT")
        with drafted(f"{count} five-minute files", write) as (work, plant):
            (work / "federation.toml").write_text(f"classes = {list(DEMO_CLASSES)}\n")
            for title in ("train", "train again"):
                timed(title, work, "train", work / "federation.toml", plant, "--out", work / title)


if __name__ == "__main__":
    main()
