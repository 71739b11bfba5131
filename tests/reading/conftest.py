import pytest

from fedfault.synthetic import SyntheticMachine, write_plant


@pytest.fixture
def plant(tmp_path):
    """Six labelled synthetic recordings, 0001.wav to 0006.wav, with nothing wrong."""
    write_plant(tmp_path / "mill", "mill", SyntheticMachine(), labelled=2, unlabelled=0)
    return tmp_path / "mill"
