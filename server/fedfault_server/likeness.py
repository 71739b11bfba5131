"""Whether plants run machines of one type, judged from the moments of their signatures."""

from collections.abc import Mapping
from itertools import combinations

from fedfault_common.feature_settings import Block
from fedfault_common.messages import Moments


def alike_plants(moments: Mapping[str, Mapping[Block, Moments]]) -> frozenset[str]:
    """The largest group of two or more plants whose machines are of one type, or no plants."""
    signatures = {name: blocks["signature"] for name, blocks in sorted(moments.items()) if "signature" in blocks}
    groups = {name: {name} for name in signatures}
    for one, other in combinations(signatures, 2):
        if _alike(signatures[one], signatures[other]):
            joined = groups[one] | groups[other]
            groups.update(dict.fromkeys(joined, joined))
    largest = max(groups.values(), key=len, default=set())
    return frozenset(largest if len(largest) > 1 else ())


def _alike(one: Moments, other: Moments) -> bool:
    known = (one.known * other.known) > 0
    distances = (one.mean - other.mean).square() / (one.variance + other.variance + 1e-6)
    return bool(known.any() and distances[known].mean() < 0.3)
