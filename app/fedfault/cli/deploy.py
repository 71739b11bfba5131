"""The commands of a deployment: server and client."""

import typer

app = typer.Typer()
