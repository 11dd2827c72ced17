"""``survkern fit``: a saved model from a user's own file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from survkern.catalogue import KERNELS, MODELS
from survkern.cli.reading import Training, cohort_options, take_cohort

if TYPE_CHECKING:
    from survkern.models.estimator import SurvivalModel

_OPTIONS = {"strata": "--strata", "blocks": "--block", "selector": "--select"}


@click.command()
@cohort_options
@click.option(
    "--model",
    "name",
    type=click.Choice([name for name in MODELS if name != "rbf"]),  # It cannot be saved.
    help="By default kernel_cox, which gives hazard ratios and intervals.",
)
@click.option("--kernel", type=click.Choice(list(KERNELS)), help="Fit the SVM, with this kernel.")
@click.option("--alpha", type=float, help="Fit the SVM, with this weight of the loss.")
@click.option(
    "--interactions",
    multiple=True,
    metavar="auto|COL:COL",
    help="Pairs with strong evidence, or this pair; repeatable.",
)
@click.option(
    "--out",
    required=True,
    metavar="MODEL",
    type=click.Path(dir_okay=False),
    help="The JSON file to write.",
)
@click.option("--exact", is_flag=True, help="Save the full curves, which disclose patients.")
@click.option(
    "--report", metavar="HTML", type=click.Path(dir_okay=False), help="Also write a report."
)
@click.option("--at", type=float, metavar="TIME", help="The horizon of the report's validation.")
def fit(
    name: str | None,
    kernel: str | None,
    alpha: float | None,
    interactions: tuple[str, ...],
    out: str,
    exact: bool,
    report: str | None,
    at: float | None,
    **options: Any,
) -> None:
    """Fit a model to the cohort in FILE, and save it."""
    from survkern.cli.summary import summary
    from survkern.errors import quietly
    from survkern.files.writing import check_replaceable

    if name and kernel and name != kernel:
        raise click.UsageError("--kernel chooses the SVM, so give it or --model, not both.")
    if at is not None and not report:
        raise click.UsageError("--at is the horizon of the report, so it needs --report.")
    paths = [options["file"], out, *([report] if report else [])]
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise click.UsageError("The cohort, the model and the report must be different files.")
    check_replaceable(out, "model")
    if report:
        from survkern.report.folder import check_free

        check_free(report)
    cohort = take_cohort(options)
    name = name or kernel or ("kernel_cox" if alpha is None else "recommended")
    model = configured(name, cohort, alpha, interactions)
    model.fit(cohort.X, cohort.y, cohort.sample_weight)
    if at is not None:
        model.check_times([at])
    with quietly():  # The fit has said all there is to say of these patients.
        patients = model.read(cohort.X)
    model.save(out, exact, patients)
    click.echo(f"{summary(model, cohort)}\nSaved {out}")
    if report:
        from survkern.models.loading import load_model
        from survkern.report.api import write_report

        model.fitted_ = load_model(out).fitted_  # It reports what predict will use.
        write_report(model, cohort.X, cohort.y, report, at, sample_weight=cohort.sample_weight)
        click.echo(f"Saved {report}")


def configured(
    name: str, cohort: Training, alpha: float | None = None, interactions: tuple[str, ...] = ()
) -> "SurvivalModel":
    """The named model, with the settings that were given. It must take each of them."""
    model: SurvivalModel = MODELS[name]()
    given = {key: getattr(cohort, key) for key in _OPTIONS}
    given |= {"alpha": alpha, "interactions": _pairs(interactions, list(cohort.X.columns))}
    given = {key: value for key, value in given.items() if value is not None}
    for key in given.keys() - model.get_params(deep=False):
        other = "recommended" if key == "alpha" else "kernel_cox"
        raise click.UsageError(
            f"The model {name} cannot honour {_OPTIONS.get(key, '--' + key)}. --model {other} can."
        )
    return model.set_params(**given)


def _pairs(given: tuple[str, ...], columns: list[str]) -> str | list[tuple[str, str]] | None:
    if given == ("auto",):
        return "auto"
    pairs = []
    for text in given:
        # A name may hold a colon itself, so prefer a cut that leaves two known names.
        cuts = [(text[:k], text[k + 1 :]) for k, mark in enumerate(text) if mark in ":,"]
        cuts = [pair for pair in cuts if set(pair) <= set(columns)] or cuts
        if len(cuts) != 1:
            raise click.UsageError(
                f"Give --interactions auto, or --interactions COL:COL for each pair, not {text!r}."
            )
        pairs += cuts
    return pairs or None
