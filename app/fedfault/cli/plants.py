"""The commands that prepare a plant folder."""

import typer

app = typer.Typer()
