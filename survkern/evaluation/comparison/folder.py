"""A run's folder: its record, and its finished splits as they come."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock
import msgspec

from survkern.errors import DataError
from survkern.evaluation.comparison import formats
from survkern.evaluation.comparison.records import RunRecord, SplitRecord
from survkern.files.writing import write_atomically

RECORD, JOURNAL = "run.json", "splits.jsonl"
# What a run writes. A folder that has any of these and no record is somebody else's.
_OUTPUTS = (
    JOURNAL,
    "crosscheck",
    "differences.*",
    "figure-*",
    "report.html",
    "scores.csv",
    "selected.csv",
    "summary.*",
    "table[1-4]*",
)


def read_record(folder: Path) -> RunRecord:
    """A folder's record of its run."""
    if not (folder / RECORD).is_file():
        raise DataError(f"{folder} holds no run: it has no {RECORD}.")
    content = (folder / RECORD).read_bytes()
    try:
        version = msgspec.json.decode(content, type=formats.Header).version
        if version <= formats.VERSION:
            return formats.decode_run(content, version)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise DataError(f"{folder / RECORD} is damaged, or not survkern's: {error}.") from None
    raise DataError(f"{folder} has format version {version}, from a newer survkern. Upgrade.")


def read_splits(folder: Path, version: int) -> list[SplitRecord]:
    """The finished splits. A line that was cut short is left out, and so is run again."""
    splits = []
    if (folder / JOURNAL).exists():
        for line in (folder / JOURNAL).read_bytes().splitlines():
            with contextlib.suppress(msgspec.MsgspecError, UnicodeDecodeError):
                splits.append(formats.decode_split(line, version))
    return splits


def append_split(folder: Path, split: SplitRecord) -> None:
    """Save one finished split."""
    with (folder / JOURNAL).open("ab") as journal:
        journal.write(formats.encode_split(split))


@contextlib.contextmanager
def claim(folder: Path, record: RunRecord) -> Iterator[list[SplitRecord]]:
    """Hold a folder for this run alone, and give the splits that it has already finished."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise DataError(f"Another run is writing to {folder}. Wait, or choose another.") from None
    try:
        yield _resume(folder, record) if (folder / RECORD).exists() else _begin(folder, record)
    finally:
        lock.release()


def _begin(folder: Path, record: RunRecord) -> list[SplitRecord]:
    if taken := [path.name for pattern in _OUTPUTS for path in folder.glob(pattern)]:
        raise DataError(
            f"{folder} already holds {taken[0]}, from elsewhere. Choose another folder."
        )
    write_atomically(folder / RECORD, formats.encode_run(record))
    return []


def _resume(folder: Path, record: RunRecord) -> list[SplitRecord]:
    earlier = read_record(folder)
    if earlier.version != record.version:
        raise DataError(
            f"{folder} holds a run of an earlier survkern, which is left as it is. load_results "
            "opens it. To run again, choose another folder."
        )
    splits = read_splits(folder, earlier.version)
    if earlier.studies != record.studies:
        pairs = zip(earlier.studies, record.studies, strict=False)
        differing = (key for old, new in pairs for key in new if old.get(key) != new.get(key))
        raise DataError(
            f"{folder} holds a different run (other {next(differing, 'studies')}), which is left "
            "as it is. Choose another folder."
        )
    unfinished = len(splits) < record.total_splits
    if unfinished and earlier.software != record.software:
        name = next(k for k, v in record.software.items() if earlier.software.get(k) != v)
        raise DataError(
            f"{folder} was begun with {name} {earlier.software.get(name)}, and this is "
            f"{record.software[name]}. Finish it with that version, or choose another folder."
        )
    if unfinished:
        write_atomically(folder / JOURNAL, b"".join(map(formats.encode_split, splits)))
    return splits
