"""The command that repeats the papers' experiments."""

import typer

app = typer.Typer()
