"""The options that say how to read a user's file, and which variables to use."""

from typing import TYPE_CHECKING, Any

import click

from survkern.cli.options import FILE, together

if TYPE_CHECKING:
    from survkern.files import CohortFile, FileOptions

file_options = together(
    click.option("--id", metavar="COL", help="The column that identifies patients."),
    click.option("--encoding", default="utf-8", metavar="NAME", help="A text file's encoding."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if in doubt."),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, if in doubt."),
)
cohort_options = together(
    click.argument("file", type=FILE),
    click.option("--time", required=True, metavar="COL", help="Time to the event or to censoring."),
    click.option("--event", required=True, metavar="COL", help="Whether the event happened."),
    click.option("--event-value", multiple=True, metavar="VALUE", help="What means the event."),
    click.option("--drop", multiple=True, metavar="COL", help="Leave a column out; repeatable."),
    click.option("--nominal", multiple=True, metavar="COL", help="Read as unordered levels."),
    click.option("--ordinal", multiple=True, metavar="COL[=A,B,C]", help="Read as ordered levels."),
    click.option("--continuous", multiple=True, metavar="COL", help="Read as numbers."),
    click.option("--drop-invalid", is_flag=True, help="Leave out rows with a bad time or event."),
    click.option("--complete-cases", is_flag=True, help="Leave out rows with gaps, as R does."),
    file_options,
    click.option(
        "--select",
        type=click.Choice(["subsets", "significance"]),
        help="Select variables with a Cox model.",
    ),
    click.option("--keep", multiple=True, metavar="COL", help="Never leave this column out."),
)


def take_file_options(options: dict[str, Any]) -> "FileOptions":
    """Take the options of `file_options`, but for the ID, out of ``options``."""
    from survkern.files import FileOptions

    return FileOptions(options.pop("encoding"), options.pop("decimal"), options.pop("sheet"))


def take_cohort(options: dict[str, Any]) -> tuple["CohortFile", Any]:
    """Take the options of `cohort_options` out of ``options``: a cohort and a selector."""
    from survkern.cohort.columns import spelt_as
    from survkern.cohort.covariates import complete_cases
    from survkern.files import Roles, account, read_cohort_file
    from survkern.selection import SignificanceSelector, SubsetSelector

    declared: list[tuple[str, Any]] = [
        (name, kind) for kind in ("nominal", "continuous") for name in options.pop(kind)
    ]
    for given in options.pop("ordinal"):
        name, _, levels = given.partition("=")
        declared.append((name, levels.split(",")) if levels else (given, "ordinal"))
    if len(kinds := dict(declared)) < len(declared):
        raise click.UsageError("A column is given two kinds. Give it one.")
    named_alike = ("time", "event", "id", "drop", "keep", "drop_invalid")
    roles = Roles(
        event_value=options.pop("event_value") or None,
        kinds=kinds,
        **{name: options.pop(name) for name in named_alike},
    )
    cohort = read_cohort_file(options.pop("file"), roles, take_file_options(options))
    click.echo(account(cohort.readings), err=True)
    click.echo("Every covariate must be known at baseline: --drop any that is not.\n", err=True)
    if options.pop("complete_cases"):
        X, y = complete_cases(cohort.X, cohort.y)
        click.echo(f"Using the {len(y):,} complete rows of {len(cohort.y):,}.", err=True)
        cohort = cohort._replace(X=X, y=y)
    keep, select = spelt_as(roles.keep, list(cohort.X)), options.pop("select")
    if select is None:
        return cohort, None
    return cohort, (SubsetSelector if select == "subsets" else SignificanceSelector)(keep=keep)
