"""The figures that the paper prints."""

import tomllib

from survkern.resources import DATA

PUBLISHED = tomllib.loads((DATA / "published.toml").read_text("utf-8"))
