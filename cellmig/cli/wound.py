"""The `cellmig wound` commands."""

import typer

app = typer.Typer(help="The speed of closure from wound widths or areas over time.", no_args_is_help=True)
