"""``survkern reproduce`` and ``survkern simulate``."""

from typing import Any

import click

from survkern.catalogue import MODELS
from survkern.cli.options import report_end, run_options


@click.command()
@click.option(
    "--dataset",
    multiple=True,
    type=click.Choice(["pancreatic", "veteran", "lung", "melanoma"]),
    help="A cohort; repeat for more. By default, all that are at hand.",
)
@click.option(
    "--scenario",
    multiple=True,
    type=click.Choice(["I", "II", "III"]),
    help="All variables, Cox selection or AFT selection. By default, all three.",
)
@click.option("--as-published", is_flag=True, help="Follow the authors' steps, faults included.")
@click.option("--download", is_flag=True, help="Fetch the authors' files that are needed.")
@click.option(
    "--select",
    default="subsets",
    type=click.Choice(["subsets", "significance"]),
    help="How Scenarios II and III choose variables.",
)
@click.option(
    "--search",
    default="auto",
    type=click.Choice(["auto", "exhaustive", "stepwise"]),
    help="How subsets are searched. As published, auto is exhaustive.",
)
@click.option("--baselines", is_flag=True, help="Add plain Cox and the recommended model.")
@run_options("reproduce", jobs=-1)
def reproduce(**options: Any) -> None:
    """Reproduce the tables of Lee et al. (2024)."""
    from survkern.studies.paper import api, outputs

    searches_pancreatic = "pancreatic" in (options["dataset"] or ["pancreatic"]) and set(
        options["scenario"]
    ) != {"I"}
    if options["as_published"] and options["search"] != "stepwise" and searches_pancreatic:
        click.echo(
            "The exhaustive search on pancreatic takes hours; --search stepwise takes minutes.",
            err=True,
        )
    result = api.reproduce(**options)
    click.echo(outputs.text(result))
    report_end(result)


@click.command()
@click.option(
    "--factor",
    multiple=True,
    metavar="NAME",
    help="Only rows, censoring, noise, correlation, shape, truth, units or strength.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    type=click.Choice(list(MODELS)),
    help="Repeat for more.",
)
@run_options("simulate", jobs=-1)
def simulate(**options: Any) -> None:
    """Compare the models on simulated cohorts with a known truth."""
    from survkern.studies.simulation import api, outputs

    result = api.simulate(**options)
    click.echo(outputs.text(result))
    report_end(result)
