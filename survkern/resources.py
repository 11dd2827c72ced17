"""Where the R scripts and the data files are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds both folders inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "r_scripts").is_dir() else _PACKAGE.parent

R_SCRIPTS = _ROOT / "r_scripts"
DATA = _ROOT / "data"
