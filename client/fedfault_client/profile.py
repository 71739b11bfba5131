"""What a plant adds to its own copy of the federation's model."""

from collections import defaultdict

import torch
from pydantic import Field, PositiveFloat, ValidationError
from torch import Tensor
from torch.nn.functional import cross_entropy

from fedfault_client.baseline import Baseline, learn_baseline
from fedfault_client.learning.examples import NO_LABEL, Examples, at_most
from fedfault_client.learning.losses import class_centres
from fedfault_client.learning.pseudo_labels import by_recording
from fedfault_client.machine import Machine
from fedfault_client.plant.check import CheckedPlant
from fedfault_client.plant.settings import PlantSettings
from fedfault_client.predictor import Predictor
from fedfault_common.errors import FedfaultError
from fedfault_common.model import Model
from fedfault_common.names import canonical_label, is_healthy
from fedfault_common.seeds import seeded
from fedfault_common.validation import Settings, describe

_DIGEST_LENGTH = 16
_MOST_WINDOWS = 4000
_TEMPERATURES = torch.logspace(-1, 2, 25, base=2)


class Profile(Settings):
    """`trained` identifies the labelled recordings that were trained on, so that scores can keep them apart."""

    settings: PlantSettings
    alike: bool = False
    temperature: PositiveFloat = 1.0
    trained: tuple[str, ...] = ()
    baselines: dict[str, Baseline] = Field(default_factory=dict)

    def baseline(self, name: str | None, machine: Machine) -> Baseline | None:
        """A recording that names no machine is taken to be of the only one."""
        only = next(iter(self.baselines.values())) if len(self.baselines) == 1 and name is None else None
        baseline = self.baselines.get(_key(name), only)
        return baseline if baseline and baseline.is_of(machine) else None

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
    predictor = Predictor(model, alike=alike)
    return Profile(
        settings=checked.plant.settings,
        alike=alike,
        temperature=_calibrate(predictor, examples),
        baselines=_baselines(predictor, checked, examples),
        trained=tuple(sorted(checked.usable[number].digest[:_DIGEST_LENGTH] for number in trained)),
    )


def _key(machine: str | None) -> str:
    return canonical_label(machine or "")


def _baselines(predictor: Predictor, checked: CheckedPlant, examples: Examples) -> dict[str, Baseline]:
    numbers = defaultdict(list)
    for number, examined in enumerate(checked.usable):
        numbers[_key(examined.recording.machine)].append(number)
    healthy_classes = torch.tensor([is_healthy(name) for name in predictor.model.classes])
    baselines = {}
    for name, recordings in numbers.items():
        rows = torch.isin(examples.recordings, torch.tensor(recordings)).nonzero()[:, 0]
        rows = at_most(rows, _MOST_WINDOWS, seeded(0, "baseline"))
        guesses = by_recording(_answers(predictor, examples, rows), examples.recordings[rows]).argmax(1)
        healthy = rows[healthy_classes[guesses.where(examples.labels[rows] == NO_LABEL, examples.labels[rows])]]
        everything, sound = (
            {b: block[some].numpy() for b, block in examples.blocks.items()} for some in (rows, healthy)
        )
        baselines[name] = learn_baseline(checked.plant.settings.setup(name).machine, everything, sound)
    return baselines


def _answers(predictor: Predictor, examples: Examples, rows: Tensor) -> Tensor:
    return predictor.log_probabilities(predictor.model.network, predictor.inputs(examples.blocks, rows))


def _calibrate(predictor: Predictor, examples: Examples) -> float:
    rows = at_most(examples.held_out.nonzero()[:, 0], _MOST_WINDOWS, seeded(0, "calibration"))
    if not len(rows):
        return 1.0
    _, recordings = class_centres(_answers(predictor, examples, rows), examples.recordings[rows])
    _, labels = class_centres(examples.labels[rows, None].float(), examples.recordings[rows])
    return best_temperature(recordings, labels[:, 0].round().long())


def best_temperature(logits: Tensor, labels: Tensor) -> float:
    """The likeliest given `labels`, with a prior that keeps a handful of recordings from moving it far from 1."""
    misfit = torch.stack([cross_entropy(logits / t, labels, reduction="sum") for t in _TEMPERATURES])
    return float(_TEMPERATURES[(misfit + 2 * _TEMPERATURES.log().square()).argmin()])
