"""``survkern fit`` and ``predict``, on a user's own file."""

import sys
from pathlib import Path
from typing import Any

import click

from survkern.catalogue import KERNELS, MODELS
from survkern.cli.options import FILE
from survkern.cli.reading import Training, cohort_options, file_options, take_cohort, take_patients


def _take_plain_cohort(options: dict[str, Any]) -> Training:
    cohort = take_cohort(options)
    if cohort.sample_weight is not None or cohort.strata or cohort.blocks:
        raise click.UsageError("This command cannot honour --weights, --strata or --block.")
    return cohort


@click.command()
@cohort_options
@click.option(
    "--kernel", default="recommended", type=click.Choice(list(KERNELS)), help="The kernel."
)
@click.option("--alpha", type=float, help="The weight of the loss. By default it is tuned.")
@click.option(
    "--out",
    required=True,
    metavar="MODEL",
    type=click.Path(dir_okay=False),
    help="The JSON file to write.",
)
@click.option(
    "--report", metavar="HTML", type=click.Path(dir_okay=False), help="Also write a report."
)
def fit(kernel: str, alpha: float | None, out: str, report: str | None, **options: Any) -> None:
    """Fit a model to the cohort in FILE, and save it."""
    from survkern.files import CohortFile
    from survkern.files.writing import write_atomically
    from survkern.metrics import concordance
    from survkern.report.tables import as_text

    path = Path(options["file"])
    _check_outputs(path, {".json": Path(out)} | ({".html": Path(report)} if report else {}))
    cohort = _take_plain_cohort(options)
    model = MODELS[kernel]().set_params(selector=cohort.selector)
    if alpha is not None:
        model.set_params(alpha=alpha)
    model.fit(cohort.X, cohort.y).save(out)
    table = model.importance_.to_frame().join(model.kernel_.weights_)
    click.echo(as_text(table.reset_index(names="variable")))
    c_index = concordance(cohort.y, model.out_of_fold_risk())
    click.echo(f"\nOut-of-fold C-index {c_index:.3f}, with alpha {model.alpha_:.3g}. Saved {out}")
    if report:
        from survkern.report.page import render

        write_atomically(
            report, render(path.name, CohortFile(cohort.X, cohort.y, cohort.reading), model)
        )
        click.echo(f"Saved {report}")


def _check_outputs(source: Path, outputs: dict[str, Path]) -> None:
    """Refuse, before the work, outputs that cannot be written or would replace something else."""
    if len({path.resolve() for path in (source, *outputs.values())}) <= len(outputs):
        raise click.UsageError("The cohort, the model and the report must be different files.")
    for suffix, path in outputs.items():
        if path.is_file() and path.suffix.lower() != suffix:
            with path.open("rb") as old:
                start = old.read(20)
            if start and not start.startswith((b'{"format":"survkern', b"<!doctype html>")):
                raise click.UsageError(f"{path} holds something else. Choose another name.")
        if not path.resolve().parent.is_dir():
            raise click.UsageError(f"There is no folder {path.parent} to write {path.name} in.")


@click.command()
@click.argument("model", type=FILE)
@click.argument("file", type=FILE)
@click.option(
    "--at", multiple=True, type=float, metavar="TIME", help="Add survival then; repeatable."
)
@click.option("--groups", default=3, metavar="N", help="Risk groups; 1 is the lowest risk.")
@click.option("--explain", is_flag=True, help="Add each variable's contribution to the risk.")
@file_options
def predict(
    model: str, file: str, at: tuple[float, ...], groups: int, explain: bool, **options: Any
) -> None:
    """Predict for the patients in FILE, as CSV on standard output. It needs no R."""
    import pandas as pd

    from survkern.cohort.labels import label
    from survkern.files.writing import csv_text
    from survkern.models.loading import load_model

    fitted = load_model(model)
    times = fitted.check_times(list(dict.fromkeys(at)))
    X = take_patients(options, file, fitted.schema_)
    columns: dict[str, Any] = {
        "risk": fitted.predict(X),
        "risk_group": fitted.predict_risk_group(X, groups),
        "median_survival": fitted.predict_median_survival(X),
    }
    survival = fitted.survival_of_risk(columns["risk"], times)
    columns |= {f"survival_at_{label(time)}": survival[:, k] for k, time in enumerate(times)}
    if explain:
        columns |= {
            f"effect_of_{name}": part.to_numpy() for name, part in fitted.explain(X).items()
        }
    table = pd.DataFrame(columns, X.index).reset_index(
        drop=X.index.name is None, allow_duplicates=True
    )
    sys.stdout.buffer.write(csv_text(table).encode())
    sys.stdout.buffer.flush()
