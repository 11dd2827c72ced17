import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import survkern as sk
from survkern.evaluation.comparison import workers


def wait_for_splits(folder, count):
    journal, deadline = Path(folder, "splits.jsonl"), time.monotonic() + 120
    while not (journal.exists() and journal.read_bytes().count(b"\n") >= count):
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def whole():
    return sk.reproduce("melanoma", "II", repeats=40, jobs=1, out=None)


@pytest.mark.parametrize(
    ("stop", "jobs"), [(signal.SIGKILL, 2), (signal.SIGINT, 1), (signal.SIGINT, 2)]
)
def test_a_stopped_run_resumes_to_the_same_numbers(stop, jobs, whole):
    command = (
        f"reproduce --dataset melanoma --scenario II --repeats 40 --jobs {jobs} --out run".split()
    )
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-m", "survkern", *command], **options) as process:
        wait_for_splits("run", 2)
        # Ctrl-C reaches the workers too. After a kill, they must end and close the pipe.
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        said = process.communicate(timeout=60)[1]
    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert "Traceback" not in said
    assert not Path("run/scores.csv").exists()
    resumed = sk.reproduce("melanoma", "II", repeats=40, jobs=1, out="run")
    assert resumed.scores.equals(whole.scores)
    assert resumed.selected.equals(whole.selected)


def test_ctrl_c_is_never_saved_as_a_failed_fit(veteran):
    class Swallowing(sk.CoxPH):
        def fit(self, X, y):
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise SystemError("returned a result with an exception set") from None

    with pytest.raises(KeyboardInterrupt):
        sk.compare(*veteran, {"model": Swallowing()}, repeats=3, out="run")
    assert not Path("run/splits.jsonl").exists()


def test_a_dask_cluster_gives_the_same_scores_though_a_worker_dies(veteran):
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, **settings) as cluster,
        Client(cluster) as client,
    ):
        victim, killed = min(client.run(os.getpid).values()), []

        def kill():
            wait_for_splits("run", 3)
            os.kill(victim, signal.SIGKILL)
            killed.append(len(Path("run/splits.jsonl").read_bytes().splitlines()))

        threading.Thread(target=kill, daemon=True).start()
        models = ["cox", "recommended", "linear"]
        remote = sk.compare(
            *veteran, models, repeats=40, scheduler=cluster.scheduler_address, out="run"
        )
    assert killed[0] < 40
    assert remote.scores.equals(sk.compare(*veteran, models, repeats=40).scores)


def test_a_log_shows_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(workers, "_SECONDS_BETWEEN_LINES", -1)
    with workers.progress(10, 4, shown=True) as advance:
        advance()
        advance()
    said = capsys.readouterr().err
    assert "4 of 10 splits are already saved" in said
    assert "6 of 10 splits, 0:00:0" in said
