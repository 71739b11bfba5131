"""From the probabilities of a recording's windows to a verdict."""

import math
from collections.abc import Sequence

from torch import Tensor

from fedfault_common.names import is_healthy

# To call a broken machine healthy is the worst mistake, so that verdict takes more confidence than any other.
_ENOUGH_FOR_HEALTHY, _ENOUGH_FOR_A_FAULT = 0.7, 0.6
_PLAIN = 0.95


def recording_probabilities(windows: Tensor, classes: Sequence[str]) -> Tensor:
    """Pool the windows' log probabilities. A plain fault in one stretch counts, even if the rest is healthy."""
    whole = windows.mean(0).softmax(0)
    # The longer the recording, the more stretches chance has to choose from, and so the longer each has to be.
    length = max(2, round(math.log2(len(windows))))
    best = int(whole.argmax())
    if not is_healthy(classes[best]) or len(windows) <= length:
        return whole
    stretches = windows.unfold(0, length, 1).mean(2).softmax(1)
    healthy, worst = stretches[:, best].min(0)
    return stretches[worst] if healthy < 1 - _PLAIN else whole


def doubt(probabilities: dict[str, float]) -> str | None:
    """Why the likeliest class is too uncertain for a verdict, if it is."""
    first, second, *_ = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
    if probabilities[first] >= (_ENOUGH_FOR_HEALTHY if is_healthy(first) else _ENOUGH_FOR_A_FAULT):
        return None
    return (
        f"the model cannot choose between {first} ({probabilities[first]:.0%}) and {second} "
        f"({probabilities[second]:.0%}). Record for longer, or inspect the machine"
    )
