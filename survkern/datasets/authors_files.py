"""Three files from the repository of the paper's authors.

It has no licence, so survkern does not ship them, and fetches them only on request.
"""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from survkern.errors import DataError

REPOSITORY = "https://raw.githubusercontent.com/Sejong-Statistics-Lab/Ensemble-kernel"


class AuthorsFile(NamedTuple):
    """Where a file is in the repository, and its hash."""

    commit: str
    path: str
    sha256: str


FILES = {
    "pancreatic_data.csv": AuthorsFile(
        "7327b67c78d1ef6f15cc9df64fc592924da5ef5b",
        "Pancreatic/pancreatic_data.csv",
        "69b055ac2af35903921bb710e720c09ec120bdfab24ddd4c6b4a9ddd6931780e",
    ),
    "lung_mice.csv": AuthorsFile(
        "7327b67c78d1ef6f15cc9df64fc592924da5ef5b",
        "Lung/lung(mice).csv",
        "9a1d7c971e66bd99f5690c1a9c67c3586b425cc41148d9960e38c87a4f21f4e7",
    ),
    "random_state_100.txt": AuthorsFile(
        "04d329845aef8336db6f4c5ba23fc2fc32874980",
        "Data/random_state_100.txt",
        "651428720fd8cafe7733c06f087d14412b6af243137843904076fc5ca0a62959",
    ),
}


class MissingFileError(DataError):
    """One of the authors' files is not on this machine."""


def locate(name: str, download: bool = False) -> Path:
    """The file in ``SURVKERN_DATA`` or the user's cache, checked against its hash."""
    import pooch

    file, cache = FILES[name], Path(pooch.os_cache("survkern"))
    folder = os.environ.get("SURVKERN_DATA")
    if folder and Path(folder, name).is_file():
        path = Path(folder, name)
    elif download:
        base = os.environ.get("SURVKERN_DOWNLOAD_URL", REPOSITORY)
        url = f"{base}/{file.commit}/{quote(file.path)}"
        try:
            path = Path(pooch.retrieve(url, f"sha256:{file.sha256}", name, cache))
        except (OSError, ValueError) as error:
            raise DataError(f"Could not download {name} from {url}: {error}") from error
    elif not (path := cache / name).is_file():
        raise MissingFileError(
            f"The authors' {name} is not here: fetch it with --download (download=True), "
            "or set SURVKERN_DATA to a folder that holds it."
        )
    if hashlib.sha256(path.read_bytes()).hexdigest() != file.sha256:
        raise DataError(f"{path} is not the authors' file: its hash differs. Use --download.")
    return path
