"""SPSS, Stata and SAS files. Their declared missing codes are gaps."""

import functools
import io
from collections.abc import Set
from pathlib import Path

from survkern.cohort.labels import label
from survkern.errors import DataError
from survkern.files.formats import frames
from survkern.files.formats.grid import FileOptions, Grid, ValueLabels


def _read(
    reader: str, package: str, path: Path, content: bytes, wanted: Set[str], options: FileOptions
) -> Grid:
    import pyreadstat

    # These files declare their encoding, though old ones can be wrong about it.
    encoding = None if options.encoding == "utf-8" else options.encoding
    try:
        frame, about = getattr(pyreadstat, reader)(io.BytesIO(content), encoding=encoding)
        formats = about.value_labels
        # SAS keeps its value labels in a catalogue beside the data.
        if package == "SAS" and (catalogue := path.with_suffix(".sas7bcat")).is_file():
            formats = pyreadstat.read_sas7bcat(catalogue, encoding=encoding)[1].value_labels
    except Exception as error:  # The parser fails in many ways on a damaged file.
        raise DataError(
            f"{path} cannot be read as a file of {package}: {error}. "
            "If its text is the trouble, name its encoding with --encoding."
        ) from None
    labels = {
        k: ValueLabels(
            {label(code): str(text) for code, text in names.items()},
            about.variable_measure.get(name) == "ordinal",
        )
        for k, name in enumerate(frame.columns)
        if (names := formats.get(about.variable_to_label.get(name)))
    }
    return frames.grid(frame, wanted)._replace(labels=labels)


read_spss = functools.partial(_read, "read_sav", "SPSS")
read_stata = functools.partial(_read, "read_dta", "Stata")
read_sas = functools.partial(_read, "read_sas7bdat", "SAS")
read_sas_transport = functools.partial(_read, "read_xport", "SAS")
