"""Drop synthetic recordings on a running `fedfault watch`, and report its delay, its speed and its memory. Linux only.

Exits 1 if a file is missed or repeated, or if memory grows by more than 10 MB after the first tenth of the files.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

import fedfault
from fedfault.synthetic import DEMO_CLASSES, vibration, write_demo
from fedfault.synthetic.plants import CONVEYOR

BATCH, MACHINES, TIMED, MOST_GROWTH_MB = 100, 20, 20, 10


def land(inbox: Path, number: int) -> None:
    samples = vibration(CONVEYOR, DEMO_CLASSES[number // 500 % 3], np.random.default_rng(number))
    soundfile.write(wav := io.BytesIO(), samples, CONVEYOR.rate_hz, "FLOAT", format="WAV")
    (inbox / f"machine-{number % MACHINES}" / f"{number}.wav").write_bytes(wav.getvalue())


def usage(pid: int) -> tuple[float, float]:
    """Resident megabytes, and seconds of CPU."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    ticks = int(fields[11]) + int(fields[12])
    return int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6, ticks / os.sysconf("SC_CLK_TCK")


def soak(watch: subprocess.Popen[bytes], inbox: Path, files: int) -> bool:
    seen, delays, memory = [], [], []

    def read(count: int) -> None:
        assert watch.stdout
        seen.extend(json.loads(watch.stdout.readline())["file"] for _ in range(count))

    for number in range(files, files + TIMED + 1):
        land(inbox, number)
        landed = time.monotonic()
        read(1)
        delays.append(time.monotonic() - landed)
    began = usage(watch.pid)[1]
    for first in range(0, files, BATCH):
        for number in range(first, first + BATCH):
            land(inbox, number)
        read(BATCH)
        memory.append(usage(watch.pid)[0])
    print(f"From landing to verdict: median {statistics.median(delays[1:]):.2f} s, longest {max(delays[1:]):.2f} s")
    print(f"CPU for each of {files} files: {1000 * (usage(watch.pid)[1] - began) / files:.1f} ms")
    print(
        "Memory after each tenth, MB:", *(f"{size:.0f}" for size in memory[len(memory) // 10 - 1 :: len(memory) // 10])
    )
    return len(set(seen)) == len(seen) and memory[-1] - memory[len(memory) // 10] <= MOST_GROWTH_MB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000, help="a multiple of 1000")
    parser.add_argument("--mqtt", help="publish to this broker too")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, inbox = Path(scratch), Path(scratch, "inbox")
        demo = write_demo(folder)
        fedfault.simulate(demo.federation, demo.plants, folder / "run")
        for machine in range(MACHINES):
            (inbox / f"machine-{machine}").mkdir(parents=True)
        command = [sys.executable, "-m", "fedfault", "watch", folder / "run/plants" / demo.plants[-1].name, inbox]
        with subprocess.Popen(
            command + ["--mqtt", arguments.mqtt] * bool(arguments.mqtt), stdout=subprocess.PIPE
        ) as watch:
            try:
                sound = soak(watch, inbox, arguments.files)
            finally:
                watch.terminate()
    sys.exit(not sound)


if __name__ == "__main__":
    main()
