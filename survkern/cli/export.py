"""``survkern export``: a saved model for use without Python."""

import click

from survkern.cli.options import FILE


@click.command()
@click.argument("model", type=FILE)
@click.argument("out", nargs=-1, required=True, type=click.Path(dir_okay=False))
@click.option("--at", type=float, metavar="TIME", help="The horizon of the calculator and points.")
def export(model: str, out: tuple[str, ...], at: float | None) -> None:
    """Write a calculator (.html), a function in base R (.R) or a table of points (.csv).

    Each OUT's ending chooses which. It needs no R.
    """
    from survkern.errors import warn
    from survkern.export import render
    from survkern.files.writing import check_replaceable, write_atomically
    from survkern.models.coarsening import coarse_model, rounding
    from survkern.models.saved.file import read_fitted

    fitted = read_fitted(model)
    saved = coarse_model(fitted)
    files = {path: render(saved, path, at) for path in out}
    for path, (text, kind) in files.items():  # So that a refusal leaves every file as it was.
        check_replaceable(path, kind, text)
    for path, (text, _) in files.items():
        write_atomically(path, text)
        click.echo(f"Saved {path}")
    if saved.coarse and not fitted.coarse:
        warn(
            f"{model} holds exact curves, which disclose patients. The exports hold the coarse "
            "ones, so they equal `survkern predict` on the model as saved without --exact."
        )
        rounding(fitted, saved, None).tell()
