"""``survkern compare``, on a user's own file."""

import warnings
from pathlib import Path
from typing import Any

import click

from survkern.catalogue import KERNELS, MODELS
from survkern.cli.options import report_end, run_options
from survkern.cli.reading import cohort_options, take_cohort


@click.command()
@cohort_options
@click.option(
    "--kernel",
    multiple=True,
    type=click.Choice([*KERNELS, "rbf"]),
    help="Compare with Cox; repeat for more. By default, the recommended and the paper's four.",
)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    type=click.Choice(["uno_c", "auc", "ibs"]),
    help="Beside Harrell's C.",
)
@click.option("--report/--no-report", default=True, help="Write report.html in the folder.")
@click.option("--crosscheck", is_flag=True, help="Save the patients' rows for crosscheck.R.")
@run_options("compare", jobs=1)
def compare(kernel: tuple[str, ...], report: bool, **options: Any) -> None:
    """Compare models on the cohort in FILE."""
    from survkern.evaluation import comparison
    from survkern.files import CohortFile
    from survkern.files.writing import write_atomically
    from survkern.report import tables

    path = Path(options["file"])
    cohort = take_cohort(options)
    if cohort.sample_weight is not None or cohort.strata or cohort.blocks:
        raise click.UsageError("This command cannot honour --weights, --strata or --block.")
    models = ["cox", *kernel] if kernel else None
    result = comparison.compare(
        cohort.X, cohort.y, models, selector=cohort.selector, name=path.stem, **options
    )
    assert result.folder
    summary, differences = result.summary(), result.differences("cox")
    keys = ["dataset", "scenario"]
    click.echo(tables.as_text(tables.mean_and_sd(summary.drop(columns=keys))) + "\n")
    click.echo("Differences in test C-index, with simultaneous 95% intervals\n")
    click.echo(tables.as_text(differences.drop(columns=keys)) + "\n")
    click.echo(comparison.verdict(result))
    tables.write_table(result.folder / "summary", summary, tables.mean_and_sd(summary))
    tables.write_table(result.folder / "differences", differences)
    if report:
        from survkern.report.page import render

        shown = next((name for name in kernel if name in KERNELS), "recommended")
        with warnings.catch_warnings(action="ignore"):  # The splits have given the same ones.
            model = MODELS[shown]().set_params(selector=cohort.selector).fit(cohort.X, cohort.y)
        write_atomically(
            result.folder / "report.html",
            render(path.name, CohortFile(cohort.X, cohort.y, cohort.reading), model, result),
        )
    report_end(result)
