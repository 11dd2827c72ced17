"""``survkern fit``, ``predict`` and ``export``, start-up included, on small and large files.

python -m benchmarks.speed.commands [ROWS ...]
"""

import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from benchmarks.speed.measure import cohort, command, duration


def timings(rows: int, folder: Path) -> dict[str, str]:
    """The best of three runs of each command on ten variables; one run from 100,000 rows."""
    X, y = cohort(rows, 10)
    file, model = folder / "cohort.csv", folder / "model.json"
    X.round(4).assign(time=y["time"], event=y["event"]).to_csv(file, index=False)
    horizon = f"{sorted(y['time'])[rows // 2]:.2g}"
    lines = {
        "--help": ["--help"],
        "fit": ["fit", file, "--time", "time", "--event", "event", "--out", model],
        "predict": ["predict", model, file],
        "predict --at": ["predict", model, file, "--at", horizon],
        "export": ["export", model, *(folder / name for name in ("a.html", "a.R", "a.csv"))],
    }
    found = {"rows": f"{rows:,}"}
    for name, line in lines.items():
        best = min(command(*line) for _ in range(3 if rows < 100_000 else 1))
        found[f"`{name}`"] = f"{duration(best.seconds)}, {best.peak:,.0f} MB"
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        sizes = [int(rows) for rows in sys.argv[1:]] or [500, 1_000_000]
        table = [timings(rows, Path(place)) for rows in sizes]
    print(tabulate(table, "keys", "github", disable_numparse=True))
