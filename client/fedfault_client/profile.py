"""What a plant adds to its own copy of the federation's model."""

import torch
from pydantic import PositiveFloat, ValidationError
from torch import Tensor
from torch.nn.functional import cross_entropy

from fedfault_client.learning.examples import Examples
from fedfault_client.learning.losses import class_centres
from fedfault_client.plant.check import CheckedPlant
from fedfault_client.plant.settings import PlantSettings
from fedfault_client.predictor import Predictor
from fedfault_common.errors import FedfaultError
from fedfault_common.model import Model
from fedfault_common.validation import Settings, describe

_DIGEST_LENGTH = 16
_TEMPERATURES = torch.logspace(-1, 2, 25, base=2)


class Profile(Settings):
    """`trained` identifies the labelled recordings that were trained on, so that scores can keep them apart."""

    settings: PlantSettings
    alike: bool = False
    temperature: PositiveFloat = 1.0
    trained: tuple[str, ...] = ()

    def trained_on(self, digest: str) -> bool:
        return digest[:_DIGEST_LENGTH] in self.trained


def profile_of(model: Model) -> Profile | None:
    """None for the server's copy of a model."""
    try:
        return None if model.plant is None else Profile.model_validate(model.plant)
    except ValidationError as error:
        raise FedfaultError(f"The plant's part of the model is damaged ({describe(error)}). Train again.") from error


def fit_profile(model: Model, checked: CheckedPlant, examples: Examples, *, alike: bool) -> Profile:
    trained = examples.recordings[examples.labelled].unique().tolist()
    return Profile(
        settings=checked.plant.settings,
        alike=alike,
        temperature=_calibrate(Predictor(model, alike=alike), examples),
        trained=tuple(sorted(checked.usable[number].digest[:_DIGEST_LENGTH] for number in trained)),
    )


def _calibrate(predictor: Predictor, examples: Examples) -> float:
    rows = examples.held_out.nonzero()[:, 0]
    if not len(rows):
        return 1.0
    windows = predictor.log_probabilities(predictor.model.network, predictor.inputs(examples.blocks, rows))
    _, recordings = class_centres(windows, examples.recordings[rows])
    _, labels = class_centres(examples.labels[rows, None].float(), examples.recordings[rows])
    return best_temperature(recordings, labels[:, 0].round().long())


def best_temperature(logits: Tensor, labels: Tensor) -> float:
    """The likeliest given `labels`, with a prior that keeps a handful of recordings from moving it far from 1."""
    misfit = torch.stack([cross_entropy(logits / t, labels, reduction="sum") for t in _TEMPERATURES])
    return float(_TEMPERATURES[(misfit + 2 * _TEMPERATURES.log().square()).argmin()])
