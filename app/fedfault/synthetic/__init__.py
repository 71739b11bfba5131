"""Synthetic machines, their signals and whole plant folders, for the demo and for tests."""

from fedfault.synthetic.machines import SyntheticMachine, bearing_orders, random_machine
from fedfault.synthetic.plants import DEMO_CLASSES, Demo, write_demo, write_plant
from fedfault.synthetic.signals import CURRENT_LABELS, VIBRATION_LABELS, currents, vibration

__all__ = [
    "CURRENT_LABELS",
    "DEMO_CLASSES",
    "VIBRATION_LABELS",
    "Demo",
    "SyntheticMachine",
    "bearing_orders",
    "currents",
    "random_machine",
    "vibration",
    "write_demo",
    "write_plant",
]
