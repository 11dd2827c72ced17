"""``survkern compare``, on a user's own file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from survkern.catalogue import KERNELS, MODELS
from survkern.cli.options import report_end, run_options
from survkern.cli.reading import Training, cohort_options, take_cohort

if TYPE_CHECKING:
    from survkern.evaluation.comparison import Comparison


@click.command()
@cohort_options
@click.option(
    "--kernel",
    multiple=True,
    type=click.Choice([*KERNELS, "rbf"]),
    help="Compare this SVM with the three Cox models; repeatable.",
)
@click.option(
    "--model",
    multiple=True,
    type=click.Choice(list(MODELS)),
    help="Compare only the models named; repeatable. By default, the three Cox models, "
    "kernel_cox, recommended and the paper's four.",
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
def compare(kernel: tuple[str, ...], model: tuple[str, ...], report: bool, **options: Any) -> None:
    """Compare models on the cohort in FILE."""
    from survkern.evaluation import comparison
    from survkern.evaluation.comparison.lineup import COX_MODELS

    path = Path(options["file"])
    cohort = take_cohort(options)
    result = comparison.compare(
        cohort.X,
        cohort.y,
        [*(model or COX_MODELS), *kernel] if model or kernel else None,
        sample_weight=cohort.sample_weight,
        strata=cohort.strata,
        blocks=cohort.blocks,
        selector=cohort.selector,
        name=path.stem,
        **options,
    )
    _show_tables(result)
    if report and len(result.failures) < len(result.scores):
        _write_report(result, cohort, [*kernel, *model])
    report_end(result)


def _show_tables(result: "Comparison") -> None:
    """Print the summary, the differences and the verdict, and save the two tables."""
    from survkern.evaluation.comparison import comparator, verdict
    from survkern.report.tables import as_text, mean_and_sd, write_table

    assert result.folder
    summary, differences = result.summary(), result.differences(comparator(result))
    keys = ["dataset", "scenario"]
    click.echo(as_text(mean_and_sd(summary.drop(columns=keys))) + "\n")
    if len(differences):
        click.echo("Differences in test C-index, with simultaneous 95% intervals\n")
        click.echo(as_text(differences.drop(columns=keys)) + "\n")
        click.echo(verdict(result))
    write_table(result.folder / "summary", summary, mean_and_sd(summary))
    write_table(result.folder / "differences", differences)


def _write_report(result: "Comparison", cohort: Training, asked: list[str]) -> None:
    """The report, with the first SVM asked for, or else `KernelCox`, fitted to the whole cohort."""
    from survkern.cli.fit import configured
    from survkern.errors import quietly
    from survkern.report.api import write_report

    assert result.folder
    X, y, weight, path = cohort.X, cohort.y, cohort.sample_weight, result.folder / "report.html"
    model = configured(next((name for name in asked if name in KERNELS), "kernel_cox"), cohort)
    with quietly():  # The splits have given the same warnings.
        model.fit(X, y, weight)
    write_report(model, X, y, path, sample_weight=weight, comparison=result)
