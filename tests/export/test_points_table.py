import numpy as np
import pandas as pd
import pytest

import survkern as sk
from tests.export.models import cohort, reloaded, saved

pytestmark = pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")


def exported(model, time):
    model.export("points.csv", time)
    return pd.read_csv("points.csv", dtype=str, keep_default_na=False)


def by_hand(table, outcome, patient):
    """The patient's total, as a reader of the table would add it up."""
    total = 0
    for name, rows in table[table.outcome == outcome].groupby("variable"):
        points = rows.set_index("value")["points"].astype(float)
        value = "missing" if pd.isna(patient[name]) else patient[name]
        if "any" in points or isinstance(value, str):
            total += 0 if "any" in points else points[value]
        else:
            points = points.drop("missing", errors="ignore")
            total += np.interp(value, points.index.astype(float), points)
    return total


def interpolated(rows, total):
    return np.interp(total, rows["points"].astype(float), rows["probability"].astype(float))


@pytest.mark.parametrize("case", ["entry", "weibull", "competing, splines", "competing, strata"])
def test_points_added_by_hand_give_the_probability(case):
    model, new, _ = saved(case)
    new = new[6:].dropna().query("45 < age < 75 and 0.2 < marker < 5 and site != 'rare'")
    table = exported(model, 2)
    totals = table[table.outcome == "relapse by 2 years"]
    found = []
    for patient in new.to_dict("records"):
        stratum = ", ".join(f"{name} = {patient[name]}" for name in model.fitted_.strata)
        rows, total = (
            totals[totals.value.str.startswith(stratum)],
            by_hand(table, "relapse", patient),
        )
        if model.is_competing_:
            other = rows.value.str.extract(r"(\d+) points")[0].astype(float)
            at_other = rows.groupby(other).apply(interpolated, total)
            own = by_hand(table, "competing cause 2", patient)
            found.append(np.interp(own, at_other.index, at_other))
        else:
            found.append(interpolated(rows, total))
    expected = model.predict_incidence(new, [2]).squeeze()
    assert np.ptp(expected) > 0.2
    assert found == pytest.approx(expected.tolist(), abs=0.04)
    assert len(table) < 80 * len(model.fitted_.ends()) * len(model.fitted_.causes)


def test_names_and_levels_are_no_formulas():
    X, _, time, code = cohort()
    X = X.replace({"lung": "=1+1", "skin": "\t@x\x1b[2J"}).rename(columns={"age": "+age"})
    y = sk.make_target(time, code == 1, outcome_name="-x")
    cells = exported(reloaded(sk.KernelCox().fit(X, y)), None).stack()
    assert {"'=1+1", "'+age", "'-x", r"\t@x\x1b[2J"} <= set(cells)
    assert not cells.str.match(r"\s*[-=+@]").any()


@pytest.mark.parametrize(("case", "term"), [("svm", "marker:sex"), ("blocks", "genes")])
def test_it_says_what_it_cannot_show(case, term):
    with pytest.raises(sk.DataError, match=f"cannot show an interaction or a block: '{term}'"):
        saved(case)[0].export("points.csv")
