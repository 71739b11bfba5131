"""The commands that follow machines over time."""

import typer

app = typer.Typer()
