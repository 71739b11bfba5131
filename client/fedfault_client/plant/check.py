"""Checking a whole plant, and loading what it can train on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fedfault_client.examine import Examined, examine_all
from fedfault_client.plant.folder import Plant, open_plant
from fedfault_client.problems import Problem
from fedfault_common.errors import FedfaultError
from fedfault_common.feature_settings import FeatureSettings
from fedfault_common.logs import log

_DEFAULT_FEATURES = FeatureSettings()


@dataclass(frozen=True)
class CheckedPlant:
    plant: Plant
    usable: list[Examined]
    problems: tuple[Problem, ...]

    @property
    def can_train(self) -> bool:
        return bool(self.usable) and not any(problem.severity == "error" for problem in self.problems)


def check_plant(
    folder: Path, classes: Sequence[str] | None = None, features: FeatureSettings = _DEFAULT_FEATURES
) -> CheckedPlant:
    plant = open_plant(folder, classes)
    examined = list(examine_all(plant.recordings, plant.settings, features, cache=True))
    problems = (*plant.problems, *(problem for one in examined for problem in one.problems))
    return CheckedPlant(plant, [one for one in examined if one.usable], problems)


def load_plant(folder: Path, classes: Sequence[str] | None, features: FeatureSettings) -> CheckedPlant:
    checked = check_plant(folder, classes, features)
    for problem in checked.problems[:10]:
        log.warning(str(problem))
    if not checked.can_train:
        raise FedfaultError(f"The plant in {folder} cannot train. Run `fedfault check` on it.")
    return checked
