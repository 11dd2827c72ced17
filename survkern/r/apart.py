"""Long calls to R, in a process of their own that Ctrl-C can end.

R's fitters do not look for an interruption, so in this process one would wait for them.
"""

import os
import pickle
import subprocess
import sys
from typing import Any

from survkern.errors import RError
from survkern.r.session import session


def call_apart(function: str, *arguments: Any) -> Any:
    """As `Session.call`. It costs a second or two more, to start Python and R."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", "from survkern.r.apart import answer; answer()"],
        input=pickle.dumps((function, *arguments)),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RError(f"R's process stopped: {reason or 'it may have run out of memory'}.")
    return pickle.loads(done.stdout)


def answer() -> None:
    """In that process: read one call, and write its result."""
    out, sys.stdout = sys.stdout.buffer, sys.stderr  # Whatever R prints is no part of the result.
    with session() as r:
        pickle.dump(r.call(*pickle.load(sys.stdin.buffer)), out)
    out.flush()
