import os
from itertools import count

import pytest
from typer.testing import CliRunner

from fedfault.cli import app
from monitor.rig import Watch

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before any test imports onnxruntime itself


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def watch(demo_run, inbox, tmp_path):
    """Starts `fedfault watch` on the inbox."""
    started, numbers = [], count()

    def start(*options, model=demo_run.model, faults=()):
        started.append(Watch(tmp_path / f"{next(numbers)}.log", "watch", model, inbox, *options, faults=faults))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process, and returns its standard output."""

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run
