"""The command that validates a saved model, or a published score, on a new cohort."""

from pathlib import Path
from typing import Any

import click

from survkern.cli.options import FILE
from survkern.cli.reading import outcome_options, take_validation_cohort


@click.command()
@click.argument("model", nargs=-1, type=FILE, metavar="[MODEL]")
@click.option("--at", required=True, type=float, metavar="TIME", help="The horizon.")
@click.option("--given", default=0.0, metavar="TIME", help="Start from those event-free then.")
@click.option("--versus", type=FILE, metavar="MODEL", help="A second model, to compare with.")
@click.option(
    "--probability",
    multiple=True,
    metavar="COL",
    help="Predicted probabilities of the event by the horizon, in place of either model.",
)
@click.option(
    "--subgroup", multiple=True, metavar="COL", help="Also within its levels; repeatable."
)
@click.option(
    "--recalibrate",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Save MODEL with this cohort's baseline hazard and slope.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write every table there as CSV.",
)
@click.option(
    "--report", metavar="HTML", type=click.Path(dir_okay=False), help="Also write a report."
)
@outcome_options
def validate(
    model: tuple[str, ...],
    at: float,
    given: float,
    versus: str | None,
    probability: tuple[str, ...],
    subgroup: tuple[str, ...],
    recalibrate: Path | None,
    out: Path | None,
    report: str | None,
    **options: Any,
) -> None:
    """Measure a saved model's discrimination and calibration on the cohort in FILE, without R."""
    import survkern as sk
    from survkern.evaluation.validation.predictions import column_of
    from survkern.files.writing import check_replaceable

    paths = [*model, *([versus] if versus else [])]
    if not 1 <= len(paths) + len(probability) <= 2:
        raise click.UsageError("Give one or two of MODEL, --versus and --probability, and FILE.")
    if recalibrate:
        if not paths or (recalibrate.exists() and any(map(recalibrate.samefile, paths))):
            raise click.UsageError("--recalibrate needs a saved MODEL, and a new name for it.")
        check_replaceable(recalibrate, "model")
    if report:
        from survkern.report.folder import check_free

        check_free(report)
    models = [sk.load_model(path) for path in paths]
    for fitted in models:
        fitted.check_times([at], given)
    schemas, extra = [fitted.schema_ for fitted in models], [*probability, *subgroup]
    X, y, reading, weight, columns = take_validation_cohort(options, schemas, extra)
    scores = [column_of(name, columns, len(X), name) for name in probability]
    first, *second = models + scores
    result = sk.validate(
        first,
        X,
        y,
        at,
        sample_weight=weight,
        given=given,
        subgroups=[column_of(name, columns, len(X), name) for name in subgroup],
        versus=second[0] if second else None,
    )
    click.echo(result)
    if out:
        result.save(out)
        click.echo(f"\nThe tables are in {out}", err=True)
    if report:
        name = Path(paths[0]).name if paths else probability[0]
        sk.write_validation_report(result, report, reading, name)
        click.echo(f"Saved {report}", err=True)
    if recalibrate:
        result.recalibrated().save(recalibrate, X=X)
        click.echo(f"Saved {recalibrate}. Validate it on other patients than these.", err=True)
