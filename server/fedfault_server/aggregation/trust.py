"""How much each plant counts. Each is measured against the typical plant, so that a hard task discounts nobody."""

from collections.abc import Sequence, Set

import torch
from torch import Tensor

LEAST_VOTE = 1e-4
_REGAINED = 0.25  # of a lost vote, in each round of good conduct
_LEARNED_SOMETHING = 0.1  # an agreement below this is chance


def typical(values: Tensor, labelled: Tensor) -> Tensor:
    """The median. A plant without labels can only echo the federation, so it does not set the standard."""
    return (values[labelled] if labelled.any() else values).quantile(0.5)


def vote_by_attention(att: Tensor, labelled: Tensor) -> Tensor:
    """1 for a plant that is about as aligned as most, however much it differs, and 0 for one that opposes."""
    return _ramp(att / typical(att, labelled), 0.6, 0.85)


def vote_by_agreement(agreement: Tensor) -> Tensor:
    """0 for labels that the federation's model contradicts. NaN, for a plant with no two classes to compare, gives 1.

    Labels that the model has nothing to say about keep a small vote: they may be of classes that it has yet to learn.
    """
    usual = typical(agreement, agreement.isfinite())
    if not usual > _LEARNED_SOMETHING:
        return torch.ones_like(agreement)
    return _ramp(agreement / usual, -0.25, 0.5).nan_to_num(1)


def hear_sole_teachers(votes: Tensor, agreement: Tensor, classes: Sequence[Set[int]]) -> Tensor:
    """A plant that knows a class which no trusted plant knows is bound to differ. It keeps half a vote.

    Not so if the model contradicts its labels, as opposed to having nothing to say about them.
    """
    taught = {label for vote, known in zip(votes, classes, strict=True) if vote >= 0.5 for label in known}
    sole = torch.tensor([bool(known - taught) for known in classes]) & ~(agreement < -_LEARNED_SOMETHING)
    return votes.clamp_min(0.5).where(sole, votes)


def next_votes(earlier: Tensor, deserved: Tensor) -> Tensor:
    """A vote is lost at once, and regained by degrees."""
    return deserved.minimum(earlier + _REGAINED * (1 - earlier)).clamp_min(LEAST_VOTE)


def shares(labelled: Tensor) -> Tensor:
    """Plants count alike, except that those without labels together never outweigh those with."""
    return torch.where(labelled, 1.0, (labelled.sum() / (~labelled).sum()).clamp(LEAST_VOTE, 1))


def _ramp(ratio: Tensor, none: float, full: float) -> Tensor:
    return ((ratio - none) / (full - none)).clamp(0, 1).square()
