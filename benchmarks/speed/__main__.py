"""Runs the parts of the suite, and prints each as a Markdown table."""

import click

from benchmarks.speed import curve, features, hard, targets
from survkern.report.tables import as_text

PARTS = {
    "targets": targets.table,
    "curve": curve.table,
    "rows": lambda: features.table(features.BY_ROWS),
    "variables": lambda: features.table(features.BY_VARIABLES),
    "hard": hard.table,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    """Run the named parts, or all of them. The machine should be otherwise idle."""
    for part in parts or PARTS:
        print(f"## {part}\n\n{as_text(PARTS[part](), 'github')}\n", flush=True)


if __name__ == "__main__":
    main()
