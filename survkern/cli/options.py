"""Options that several commands share, and the way that a run's end is reported."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from survkern.evaluation.comparison import Comparison

Decorator = Callable[[Any], Any]
FILE = click.Path(exists=True, dir_okay=False)


def together(*decorators: Decorator) -> Decorator:
    """Several options as one decorator, listed in this order."""

    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def run_options(command: str, jobs: int) -> Decorator:
    """How many splits to run, where to run them, and where to save them."""
    return together(
        click.option("--repeats", default=100, metavar="N", help="Splits, or simulated cohorts."),
        click.option(
            "--seed", default=0, metavar="N", help="The same seed gives the same numbers."
        ),
        click.option(
            "--jobs", default=jobs, metavar="N", help="Worker processes; -1 for all cores."
        ),
        click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead."),
        click.option(
            "--out",
            default=f"results/{command}-{{run}}",
            metavar="DIR",
            help="Where to save and resume the run; {run} is its fingerprint.",
        ),
    )


def report_end(result: "Comparison") -> None:
    """Count the warnings and the failures, and say where the files are."""
    for text, count in result.warnings.head(3).items():
        click.echo(f"Warning in {count:,} of {len(result.scores):,} fits: {text}", err=True)
    if len(result.warnings) > 3:
        click.echo(f"scores.csv lists {len(result.warnings) - 3:,} other warnings.", err=True)
    click.echo(f"\nSaved in {result.folder}")
    if len(result.failures) == len(result.scores):
        raise click.ClickException("Every fit failed.")
