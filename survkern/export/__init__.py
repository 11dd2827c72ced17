"""A saved model for use without Python: a calculator, an R function, or a table of points."""

import importlib
import os
from pathlib import Path

from survkern.errors import DataError
from survkern.files.writing import Kind, write_own
from survkern.models.fitted import FittedModel

# By the file's ending: the module whose ``render`` gives its text, and its kind.
_FORMATS: dict[str, tuple[str, Kind]] = {
    ".html": ("calculator", "calculator"),
    ".r": ("r_function", "R function"),
    ".csv": ("points_table", "table"),
}


def render(
    model: FittedModel, path: str | os.PathLike[str], time: float | None = None
) -> tuple[str, Kind]:
    """The text and the kind of the file that the path's ending asks for."""
    if (ending := Path(path).suffix.lower()) not in _FORMATS:
        raise DataError(
            f"{os.fspath(path)} must end in .html for a calculator, .R for a function in base R, "
            "or .csv for a table of points."
        )
    end = model.ends().max()
    if time is not None and not 0 < time <= end:
        raise DataError(f"The horizon must be above 0 and within follow-up ({end:g}), not {time}.")
    module, kind = _FORMATS[ending]
    horizon = _usual_horizon(model) if time is None else float(time)
    return importlib.import_module(f"{__name__}.{module}").render(model, horizon), kind


def write(model: FittedModel, path: str | os.PathLike[str], time: float | None = None) -> None:
    """Write what `render` gives."""
    write_own(path, *render(model, path, time))


def _usual_horizon(model: FittedModel) -> float:
    """About the median event time, since a baseline's grid follows the events."""
    times = model.curve_times()
    return model.reference_time or min(float(f"{times[len(times) // 2]:.2g}"), float(times[-1]))
