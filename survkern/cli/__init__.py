"""The command line. Commands import what they need when they run, so that --help is instant."""

import contextlib
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from survkern import __version__
from survkern.cli.compare import compare
from survkern.cli.export import export
from survkern.cli.fit import fit
from survkern.cli.output import Output
from survkern.cli.predict import predict
from survkern.cli.studies import reproduce, simulate
from survkern.cli.validate import validate
from survkern.errors import SurvkernError, printable


@click.group(
    commands=[reproduce, compare, fit, predict, validate, export, simulate],
    context_settings={
        "show_default": True,
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
    },
)
@click.version_option(__version__, prog_name="survkern")
def survkern() -> None:
    """Predict survival from clinical variables with kernel Cox models and SVMs."""


def _fail(message: object, status: int = 1) -> NoReturn:
    click.echo("Error: " + printable(" ".join(str(message).split())), err=True)
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and turn what the user can mend into one line."""
    output = Output(sys.stdout) if isinstance(sys.stdout, io.TextIOWrapper) else sys.stdout
    said: set[str] = set()

    def show_once(message: Any, *_where: Any, **_more: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            click.echo(printable(f"Warning: {message}"), err=True)

    with warnings.catch_warnings(), contextlib.redirect_stdout(output):
        warnings.showwarning = show_once
        try:
            survkern.main(arguments, "survkern", standalone_mode=False)
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
        except click.ClickException as error:
            _fail(error.format_message(), error.exit_code)
        except click.Abort:
            _fail("Interrupted. The same command resumes from any splits that were saved.", 130)
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else error)
        except MemoryError:
            _fail("Out of memory. Use fewer rows, columns or --jobs.")
        except SurvkernError as error:
            _fail(error)
