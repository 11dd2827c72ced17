"""The speed targets, each measured beside its peer in the same run."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sksurv.svm import FastKernelSurvivalSVM, FastSurvivalSVM

import survkern as sk
from benchmarks.speed.measure import Measured, alone, cohort, command, continuous, duration, measure
from survkern.cohort.target import Target
from survkern.r.session import session
from survkern.solver import event_times_outlived, loss_at
from survkern.studies.paper import authors

AUTHORS = authors.sksurv_search("precomputed")


class Row(NamedTuple):
    """One line of the table."""

    work: str
    survkern: str
    peer: str
    result: str
    target: str
    met: bool | None


def objective(norm: float, risk: Any, y: Target, alpha: float) -> float:
    """The ranking objective of a solution that another solver found."""
    event = np.array(y["event"])
    return norm / 2 + alpha * loss_at(
        risk, event_times_outlived(y["time"], event), event, np.empty(0), 1.0
    )


def faster(
    work: str, ours: float, theirs: float, times: float | None, excess: float | None = None
) -> Row:
    """A row for a ratio of times, with how far the peer's objective is above ours."""
    ratio, digits = theirs / ours, 0 if theirs > 20 * ours else 1
    result = f"{ratio:,.{digits}f}x" + (
        "" if excess is None else f"; peer's objective {excess:+.1e}"
    )
    met = None if times is None else ratio >= times and (excess or 0) >= -1e-12
    return Row(work, duration(ours), duration(theirs), result, f"{times:,}x" if times else "", met)


def within(
    work: str, measured: Measured, seconds: float | None, megabytes: float | None = None
) -> Row:
    """A row for a limit on time, on memory, or on both."""
    limits = [f"{seconds:g} s" if seconds else "", f"{megabytes:,} MB" if megabytes else ""]
    met = measured.seconds <= (seconds or np.inf) and measured.peak <= (megabytes or np.inf)
    return Row(
        work,
        duration(measured.seconds),
        "",
        f"{measured.peak:,.0f} MB",
        ", ".join(filter(None, limits)),
        met,
    )


def tuned_fit(name: str) -> tuple[list[Row], float]:
    """The authors' grid and folds on their first split, with the Cox ensemble kernel.

    Our time includes reading the columns and the fit in R; the peer is handed its Gram matrix.
    """
    X, y, _ = authors.cohort(name, "II", download=False)
    train, _ = authors.authors_split(y["event"], authors.seeds(download=False)[0])
    X, y, model = X.iloc[train], y[train], authors.models()["cox_ensemble"].set_params(curves=False)
    ours = measure(lambda: model.fit(X, y), 2).seconds
    gram = model.kernel_(X)
    theirs = measure(lambda: clone(AUTHORS).fit(gram, y))
    default = clone(AUTHORS).set_params(
        estimator=FastKernelSurvivalSVM(kernel="precomputed", random_state=36)
    )
    peer = theirs.value.best_estimator_
    exact = clone(model).set_params(alpha=peer.alpha).fit(X, y).objective_
    excess = (
        objective(peer.coef_ @ gram @ peer.coef_, -gram @ peer.coef_, y, peer.alpha) / exact - 1
    )
    rows = [
        faster(f"tuned fit, {name}", ours, theirs.seconds, 2000, excess),
        faster(
            "the same, at the peer's defaults",
            ours,
            measure(lambda: default.fit(gram, y)).seconds,
            None,
        ),
    ]
    return rows, theirs.seconds


def beside_kernel_svm(
    rows: int, alpha: float, with_peer: bool = True
) -> tuple[Measured, Measured | None, float]:
    """One fit with the clinical kernel, and how far the peer's objective is above ours."""
    X, y = cohort(rows, 10)
    ours = measure(lambda: sk.SurvivalSVM(sk.ClinicalKernel(), alpha, curves=False).fit(X, y))
    if not with_peer:
        return ours._replace(value=None), None, np.nan
    gram = ours.value.kernel_(X)
    theirs = measure(lambda: clone(AUTHORS.estimator).set_params(alpha=alpha).fit(gram, y))
    excess = theirs.value.optimizer_result_.fun / ours.value.objective_ - 1
    return ours._replace(value=None), theirs._replace(value=None), excess


def linear() -> Row:
    """Against the faster of the two optimisers that can take 100,000 rows, at its defaults."""
    X, y = cohort(100_000, 10)
    X = continuous(X)
    X = (X - X.mean()) / X.std(ddof=0)
    ours = measure(lambda: sk.SurvivalSVM(sk.LinearKernel(), 1.0, curves=False).fit(X, y))
    peers = (FastSurvivalSVM(1.0, optimizer=name, random_state=0) for name in ("avltree", "rbtree"))
    theirs = min(
        (measure(lambda peer=peer: peer.fit(X, y)) for peer in peers), key=lambda m: m.seconds
    )
    excess = theirs.value.optimizer_result_.fun / ours.value.objective_ - 1
    return faster("linear kernel, 100,000 rows", ours.seconds, theirs.seconds, 5, excess)


def large_fit(
    rows: int, model: sk.SurvivalSVM, all_continuous: bool = False
) -> tuple[Measured, Measured]:
    """A fit to ten variables, and the prediction of as many rows."""
    X, y = cohort(rows, 10)
    X = continuous(X) if all_continuous else X
    fit = measure(lambda: model.fit(X, y).converged_, at_least=0)
    assert fit.value
    return fit, measure(lambda: model.predict(X))._replace(value=None)


def c_index() -> Row:
    """Against the function behind R's ``concordance``, without its variance."""
    _, y, risk, _ = sk.make_cohort(100_000)
    with session() as r:
        code = """function(t, e, x) survival::concordancefit(
            survival::Surv(t, e), x, reverse = TRUE, std.err = FALSE)$concordance"""
        in_r, arguments = (
            r._r.evalr(code),
            [r._send(np.array(x)) for x in (y["time"], y["event"], risk)],
        )
        theirs = measure(lambda: in_r(*arguments)[0])
    ours = measure(lambda: sk.concordance(y, risk))
    assert abs(ours.value - theirs.value) < 1e-12
    return faster("C-index, 100,000 rows, beside R", ours.seconds, theirs.seconds, 1)


def rows() -> Iterator[Row]:
    """Every target. The paper's cohorts need the authors' files."""
    peer_times = []
    for name in ("pancreatic", "veteran", "lung", "melanoma"):
        found, seconds = alone(tuned_fit, name)
        peer_times.append(seconds)
        yield from found
    for alpha in (1.0, 0.001):
        ours, theirs, excess = alone(beside_kernel_svm, 3000, alpha)
        yield faster(
            f"one fit, 3,000 rows, alpha {alpha:g}", ours.seconds, theirs.seconds, 3000, excess
        )
    yield alone(linear)
    yield alone(c_index)

    clinical = sk.SurvivalSVM(sk.ClinicalKernel(), 1e-6, curves=False)
    yield within(
        "one fit, 100,000 rows",
        alone(large_fit, 10**5, clone(clinical).set_params(alpha=1e-5))[0],
        None,
        500,
    )
    yield within("one fit, 1,000,000 rows", alone(large_fit, 10**6, clinical, cores=2)[0], 10, 1000)
    fit, predict = alone(large_fit, 10**6, clinical, True, cores=2)
    yield within("the same, all ten continuous", fit, 10)
    yield within("predicting those rows", predict, 1)
    for work, model in (
        ("recommended", sk.SurvivalSVM()),
        ("clinical, 13 alphas", clone(clinical).set_params(alpha="cv")),
    ):
        yield within(
            f"tuned, those rows, {work}", alone(large_fit, 10**6, model, True, cores=2)[0], 120
        )

    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.json")
        fit_example = "fit", sk.EXAMPLE_FILE, "--time", "days", "--event", "died", "--out", model
        yield within("first `fit`, compiling", command(*fit_example, NUMBA_CACHE_DIR=folder), 20)
        yield within("`survkern --help`", command("--help"), 0.5)
        yield within("`survkern predict`, 400 rows", command("predict", model, sk.EXAMPLE_FILE), 2)
        whole = command("reproduce", "--jobs", 2, "--out", Path(folder, "run")).seconds
        fits = whole / np.mean(peer_times)
        peer = duration(np.mean(peer_times)) + " each"
        yield Row(
            "`survkern reproduce`", duration(whole), peer, f"{fits:.1f} tuned fits", "3", fits <= 3
        )


def table() -> pd.DataFrame:
    """The targets, and which are met."""
    found = pd.DataFrame(rows())
    return found.assign(met=found["met"].map({True: "yes", False: "NO", None: ""}))
