"""What the calculator and the table of points call the outcome and its times."""

from survkern.models.fitted import FittedModel


def event_name(model: FittedModel) -> str:
    """The outcome's name, if the model has one."""
    return model.labels.event or "the event"


def in_units(model: FittedModel, time: float) -> str:
    """A time, with its unit if the model has one."""
    unit = model.labels.time_unit
    return f"{time:g} {unit}" if unit else f"time {time:g}"
