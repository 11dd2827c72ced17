"""``survkern predict``: a saved model's predictions for the patients in a file."""

import sys
from typing import Any

import click

from survkern.cli.options import FILE
from survkern.cli.output import write_fully
from survkern.cli.reading import file_options, take_patients


@click.command()
@click.argument("model", type=FILE)
@click.argument("file", type=FILE)
@click.option(
    "--at",
    multiple=True,
    type=float,
    metavar="TIME",
    help="Add survival then, with its 95% limits and any cumulative incidence; repeatable.",
)
@click.option("--given", default=0.0, metavar="TIME", help="The patients are event-free then.")
@click.option("--restricted-mean", is_flag=True, help="Add the mean survival up to each --at.")
@click.option(
    "--hazard-ratio",
    multiple=True,
    metavar="COL[=REFERENCE]",
    help="Add the hazard ratio of each patient's value to the reference; repeatable.",
)
@click.option("--groups", default=3, metavar="N", help="Risk groups; 1 is the lowest risk.")
@click.option("--explain", is_flag=True, help="Add each variable's contribution to the risk.")
@file_options
def predict(
    model: str,
    file: str,
    at: tuple[float, ...],
    given: float,
    restricted_mean: bool,
    hazard_ratio: tuple[str, ...],
    groups: int,
    explain: bool,
    **options: Any,
) -> None:
    """Predict for the patients in FILE, as CSV on standard output. It needs no R."""
    from survkern.export.predictions import PredictionTable
    from survkern.files.writing import csv_text
    from survkern.models.saved.file import read_fitted

    if restricted_mean and not at:
        raise click.UsageError("--restricted-mean needs --at, the time that the mean is up to.")
    fitted = read_fitted(model)
    names = {str(variable.name) for variable in fitted.schema}
    parts = [(text, "", "") if text in names else text.partition("=") for text in hazard_ratio]
    references = {name: reference or None for name, _, reference in parts}
    wanted = PredictionTable(fitted, at, given, groups, explain, restricted_mean, references)
    X = take_patients(options, file, fitted.schema)
    table = wanted.of(X)
    if X.index.name is not None:
        table.insert(0, X.index.name, X.index, allow_duplicates=True)
    write_fully(sys.stdout.buffer, csv_text(table).encode())
