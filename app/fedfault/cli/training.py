"""The commands that train on this computer."""

import typer

app = typer.Typer()
