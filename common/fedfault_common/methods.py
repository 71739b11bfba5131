"""The methods by name, each as its differences from the default recipe."""

from typing import Any, Literal

Variant = Literal["default", "published"]
Changes = dict[str, Any]

_ALONE: Changes = {"aggregation": "mean"}
_PLAIN: Changes = {"aggregation": "mean", "network": {"gate": False}, "reconstruction": "none"}

FEDERATED: dict[str, Changes] = {
    "ssfl-att": {},
    "fedavg": _PLAIN | {"pseudo_labels": "none"},
}
SINGLE_SITE: dict[str, Changes] = {
    "mrae-ag": _ALONE,
}


def preset(method: str, variant: Variant) -> Changes:
    return (FEDERATED | SINGLE_SITE)[method]


def overlay(base: Changes, changes: Changes) -> Changes:
    """`base` with `changes` applied, table by table."""
    both = {
        key for key in base.keys() & changes.keys() if isinstance(base[key], dict) and isinstance(changes[key], dict)
    }
    return base | changes | {key: overlay(base[key], changes[key]) for key in both}
