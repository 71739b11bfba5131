import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import torch

from deploy.processes import ROOT, descendants, free_port, until
from fedfault_common.model import read_model

NAMES = ("mill", "quarry")


def stop(process):
    """Flower's helpers have sessions of their own, so a process group would miss them."""
    for pid in [process.pid, *descendants(process.pid)]:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_superlink_and_supernodes_give_the_same_model(fedfault, federation_file, plants, tmp_path):
    federation, port, log = federation_file(rounds=1), free_port(), tmp_path / "flower.log"
    (tmp_path / "config.toml").write_text(f'[superlink.here]\naddress = "127.0.0.1:{port}"\ninsecure = true\n')
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "FLWR_HOME": str(tmp_path),
        "FLWR_TELEMETRY_ENABLED": "0",
        "FLWR_DISABLE_UPDATE_CHECK": "1",
        "no_proxy": "127.0.0.1",
    }
    with ExitStack() as stack:
        output = stack.enter_context(log.open("a"))

        def start(*command):
            process = subprocess.Popen(list(map(str, command)), env=environment, stdout=output, stderr=output)
            stack.callback(stop, process)
            return process

        start("flower-superlink", "--insecure", "--port", port, "--disable-runtime-dependency-installation")
        until(lambda: is_listening(port), log.read_text)
        for name in NAMES:
            config = f'plant="{plants / name}" out="{tmp_path / name}"'
            start(
                "flower-supernode",
                "--insecure",
                "--superlink",
                f"127.0.0.1:{port}",
                "--port",
                free_port(),
                "--node-config",
                config,
            )
        config = f'federation="{federation}" out="{tmp_path / "stock"}" plants=2'
        assert start("flwr", "run", ROOT / "deploy/flower", "here", "--run-config", config, "--stream").wait() == 0

    fedfault("simulate", federation, *(plants / name for name in NAMES), "--out", tmp_path / "ours").succeeds()
    assert (tmp_path / "stock/model.safetensors").exists(), log.read_text()
    for folder in ("stock", *NAMES):
        assert torch.equal(read_model(tmp_path / folder).parameters, read_model(tmp_path / "ours").parameters)
