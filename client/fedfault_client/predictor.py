"""From blocks of features to the network's inputs, and on to the probability of each class."""

from collections.abc import Mapping
from functools import cached_property

import torch
from torch import Tensor

from fedfault_common.feature_settings import Block
from fedfault_common.model import Model
from fedfault_common.names import bearing_fault
from fedfault_common.network import Network

_FARTHEST = 6.0  # standard scores: one wild feature must not swamp the rest


class Predictor:
    """A model as one plant uses it. Only a plant whose machines are `alike` to others' sees signature and level."""

    def __init__(self, model: Model, *, alike: bool) -> None:
        self.model = model
        self.alike = alike and "signature" in model.inputs.widths

    def inputs(self, blocks: Mapping[Block, Tensor], rows: Tensor | slice = slice(None)) -> Tensor:
        spec = self.model.inputs
        chosen = {name: block[rows] for name, block in blocks.items()}
        count = len(next(iter(chosen.values())))
        features = [chosen.get(name, torch.full((count, width), torch.nan)) for name, width in spec.widths.items()]
        scores = ((torch.cat(features, 1) - spec.mean) / spec.scale).nan_to_num(0).clamp(-_FARTHEST, _FARTHEST)
        scores = scores * self.views[-1]
        sigmoid = self.model.architecture.activation == "sigmoid"
        return (0.5 + scores / 6).clamp(0, 1) if sigmoid else scores

    @cached_property
    def views(self) -> Tensor:
        """Masks over the inputs, each showing more than the last. The network is trained to work on every one."""
        hidden: list[tuple[Block, ...]] = [("signature", "level"), ("level",), ()]
        masks = torch.ones(3 if self.alike else 1, self.model.inputs.width)
        for mask, blocks in zip(masks, hidden, strict=False):
            for block in self.model.inputs.widths.keys() & set(blocks):
                mask[self.model.inputs.columns(block)] = 0
        return masks

    def log_probabilities(self, network: Network, inputs: Tensor) -> Tensor:
        """The kind of bearing fault is settled without the level, which then only shares it out between severities."""
        seeing_all = network.logits(inputs).log_softmax(1)
        if not self.alike:
            return seeing_all
        without_level = network.logits(inputs * self.views[-2]).log_softmax(1)
        return self._of_kind(without_level) + seeing_all - self._of_kind(seeing_all)

    def _of_kind(self, log_probabilities: Tensor) -> Tensor:
        """For each class, the log probability of all classes of its kind together."""
        kinds = [bearing_fault(name) for name in self.model.classes]
        apart = torch.tensor([[0.0 if kind == other else -torch.inf for other in kinds] for kind in kinds])
        return (log_probabilities[:, None] + apart).logsumexp(2)
