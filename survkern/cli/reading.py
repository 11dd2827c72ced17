"""The options that say how to read a user's file, and which variables to use."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from survkern.cli.options import FILE, together

if TYPE_CHECKING:
    import pandas as pd

    from survkern.arrays import Floats
    from survkern.cohort.schema import Schema
    from survkern.cohort.target import Target
    from survkern.files import CohortFile, FileOptions, Reading, Roles
    from survkern.files.covariates import Declared
    from survkern.selection.base import Selector

Options = dict[str, Any]


def _column(flag: str, help: str, **settings: Any) -> Any:
    return click.option(flag, metavar="COL", help=help, **settings)


file_options = together(
    _column("--id", "The column that identifies patients."),
    click.option(
        "--block",
        multiple=True,
        metavar="NAME=PATTERN|FILE",
        help="Columns such as genes: a pattern of names, or a second file to join by ID.",
    ),
    click.option("--encoding", default="utf-8", metavar="NAME", help="A text file's encoding."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if in doubt."),
    click.option("--sheet", metavar="NAME", help="A sheet or an R data frame, if in doubt."),
)
outcome_options = together(
    click.argument("file", type=FILE),
    _column("--time", "Time to the event or to censoring.", required=True),
    _column("--event", "Whether the event happened.", required=True),
    click.option("--event-value", multiple=True, metavar="VALUE", help="What means the event."),
    click.option(
        "--censored-value",
        multiple=True,
        metavar="VALUE",
        help="What means censoring; repeatable. Any other code is a competing cause.",
    ),
    _column("--censor-time", "The time of those without the event."),
    _column("--start", "The date on which follow-up starts; --time is then a date too."),
    click.option(
        "--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="Of dates, if in doubt."
    ),
    _column("--entry", "When each patient came under observation."),
    _column("--weights", "Case weights."),
    _column("--cluster", "Groups of rows that are not independent."),
    click.option(
        "--repeated",
        type=click.Choice(["first", "cluster"]),
        help="Keep a patient's first row, or all their rows as a group.",
    ),
    click.option("--outcome-name", metavar="TEXT", help="What plots and reports call the event."),
    click.option("--time-unit", metavar="TEXT", help="Such as days or years."),
    click.option("--drop-invalid", is_flag=True, help="Leave out rows with a bad time or event."),
    click.option("--complete-cases", is_flag=True, help="Leave out rows with gaps, as R does."),
    _column("--drop", "Leave a column out; repeatable.", multiple=True),
    _column("--keep", "Use this column whatever it looks like; repeatable.", multiple=True),
    file_options,
)
cohort_options = together(
    outcome_options,
    click.option(
        "--use", multiple=True, metavar="COL,COL", help="The covariates; by default, all."
    ),
    _column("--nominal", "Read as unordered levels.", multiple=True),
    click.option("--ordinal", multiple=True, metavar="COL[=A,B,C]", help="Read as ordered levels."),
    _column("--continuous", "Read as numbers.", multiple=True),
    _column("--strata", "Give each level its own baseline; repeatable.", multiple=True),
    click.option(
        "--select",
        type=click.Choice(["subsets", "significance"]),
        help="Select variables with a Cox model, always keeping the --keep columns.",
    ),
)


class Training(NamedTuple):
    """What a command needs to fit models. Clusters are in the index of ``X``."""

    X: "pd.DataFrame"
    y: "Target"
    sample_weight: "Floats | None"
    strata: list[str] | None
    blocks: dict[str, list[str]] | None
    selector: "Selector | None"
    reading: "Reading"


def take_cohort(options: Options) -> Training:
    """Take the options of `cohort_options` out of ``options``, and read the cohort."""
    from survkern.cohort.columns import spelt_as
    from survkern.cohort.covariates import KEEP
    from survkern.files import read_cohort_file
    from survkern.selection import SignificanceSelector, SubsetSelector

    strata, select = options.pop("strata"), options.pop("select")
    roles = _take_roles(options, use=options.pop("use") or None, kinds=_take_kinds(options, strata))
    X, y, reading, weight, _ = read_cohort_file(
        options.pop("file"), roles, _take_file_options(options)
    )
    click.echo(reading.account(), err=True)
    click.echo("Every covariate must be known at baseline: --drop any that is not.\n", err=True)
    selectors = {"subsets": SubsetSelector, "significance": SignificanceSelector}
    selector = selectors[select](keep=list(X.attrs[KEEP])) if select else None
    strata = [str(name) for name in spelt_as(strata, X.columns.tolist())]
    return Training(X, y, weight, strata or None, reading.blocks, selector, reading)


def take_validation_cohort(
    options: Options, schemas: Iterable["Schema"], extra: Sequence[str] = ()
) -> "CohortFile":
    """Take the options of `outcome_options` out of ``options``, and read a cohort to score on.

    ``X`` has the variables of all the ``schemas``, and ``extra`` the further columns named.
    """
    from survkern.files import read_cohort_file

    variables, roles = [variable for schema in schemas for variable in schema], _take_roles(options)
    cohort = read_cohort_file(
        options.pop("file"), roles, _take_file_options(options), variables, extra
    )
    click.echo(cohort.reading.account() + "\n", err=True)
    return cohort


def take_patients(options: Options, file: str, schema: "Schema") -> "pd.DataFrame":
    """Take the options of `file_options` out of ``options``, and read patients to predict for."""
    from survkern.files import read_patients_file

    X, reading = read_patients_file(
        file, schema, options.pop("id"), _take_blocks(options), _take_file_options(options)
    )
    click.echo(reading.account(), err=True)
    return X


def _take_file_options(options: Options) -> "FileOptions":
    from survkern.files import FileOptions

    return FileOptions(*(options.pop(name, None) for name in FileOptions._fields))


def _take_roles(options: Options, **more: Any) -> "Roles":
    from dataclasses import fields

    from survkern.files import Roles

    given = {f.name: options.pop(f.name) for f in fields(Roles) if f.name in options}
    for name in ("event_value", "censored_value"):
        given[name] = given[name] or None
    return Roles(**given, **more, blocks=_take_blocks(options))


def _take_blocks(options: Options) -> dict[str, str]:
    given = [block.partition("=") for block in options.pop("block")]
    blocks = {name: source for name, _, source in given if name and source}
    if len(blocks) < len(given):
        raise click.UsageError("Give each block once, as --block NAME=PATTERN or NAME=FILE.")
    return blocks


def _take_kinds(options: Options, strata: Sequence[str]) -> dict[str, "Declared"]:
    declared: list[tuple[str, Declared]] = [
        (name, kind) for kind in ("nominal", "continuous") for name in options.pop(kind)
    ]
    for given in options.pop("ordinal"):
        name, _, levels = given.partition("=")
        declared.append((name, levels.split(",")) if levels else (given, "ordinal"))
    if len(kinds := dict(declared)) < len(declared):
        raise click.UsageError("A column is given two kinds. Give it one.")
    return {**dict.fromkeys(strata, "nominal"), **kinds}
