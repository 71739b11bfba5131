"""The commands that use a trained model."""

from pathlib import Path
from typing import Annotated

import typer

import fedfault
from fedfault.cli.options import AsJson, ModelPath

app = typer.Typer()


@app.command()
def diagnose(
    model: ModelPath,
    recordings: Annotated[list[Path], typer.Argument(metavar="PLANT_DIR|FILE...")],
    rpm: Annotated[float | None, typer.Option(help="The shaft speed. It replaces any that the plant states.")] = None,
    json: AsJson = False,
) -> None:
    """Give a verdict on each recording, with the evidence."""
    from fedfault.survey import plants_copy
    from fedfault.tables import print_diagnoses
    from fedfault_client.targets import open_targets

    diagnoses = (
        diagnosis
        for settings, some in open_targets(recordings, fedfault.load_model(model).profile.settings, rpm)
        for diagnosis in plants_copy(model, settings.name).judge_all(some, settings)
    )
    if json:
        for diagnosis in diagnoses:
            print(diagnosis.model_dump_json())
    else:
        print_diagnoses(diagnoses)
