"""Pre-training, one layer at a time."""

import torch
from torch import Tensor

from fedfault_client.learning.descent import descend
from fedfault_client.learning.losses import recursive_loss
from fedfault_common.network import Network
from fedfault_common.recipe import Recipe


def stages(layer: int, *, recursive: bool) -> list[int]:
    """The k down to which each stage reconstructs: the layer alone, with the one before, then with all.

    For the first two layers some of these are the same stage, and run once.
    """
    return sorted({layer - 1, max(layer - 2, 0), 0}, reverse=True) if recursive else [layer - 1]


def pretrain(network: Network, inputs: Tensor, recipe: Recipe, generator: torch.Generator) -> None:
    for layer in range(1, network.depth + 1):
        for start in stages(layer, recursive=recipe.reconstruction == "recursive"):
            _train_stage(network, inputs, start, layer, recipe, generator)


def _train_stage(
    network: Network, inputs: Tensor, start: int, layer: int, recipe: Recipe, generator: torch.Generator
) -> None:
    draws = torch.randint(len(inputs), (recipe.pretraining_steps, recipe.batch_size), generator=generator)
    # The layers up to `start` stand still in this stage, so each input goes through them once.
    rows, batches = draws.unique(return_inverse=True)
    below, batch = network.encode(inputs[rows], stop=start)[-1], iter(batches)
    descend(
        network,
        [f"{half}{i}" for half in ("encoder", "decoder") for i in range(start + 1, layer + 1)],
        lambda: recursive_loss(network, network.encode(below[next(batch)], start, layer), start),
        recipe.pretraining_steps,
        recipe,
    )
