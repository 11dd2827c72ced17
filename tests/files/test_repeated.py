import numpy as np
import pandas as pd
import pytest

import survkern as sk
from tests.files.samples import TABLE, assert_same, patients, read
from tests.references import in_r

pytestmark = pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")
VISITS = TABLE.loc[TABLE.index.repeat(3)].reset_index(drop=True)
VISITS["marker"] += np.tile([0, 1.5, 2.25], 200)
NUMBERS = np.repeat(np.random.default_rng(0).choice(10**7, 200, replace=False), 3)
LOWER = VISITS["patient"].where(VISITS.index % 3 == 0, VISITS["patient"].str.lower())
ENDINGS = VISITS["patient"] + np.tile(["-01", "-06", "-11"], 200)
FORMS = {
    "a named ID": VISITS,
    "text of any name": VISITS.rename(columns={"patient": "who"}),
    "numbers of any name": VISITS.assign(patient=NUMBERS).rename(columns={"patient": "wer"}),
    "letter case": VISITS.assign(patient=LOWER),
    "barcodes with endings": VISITS.assign(patient=ENDINGS).rename(columns={"patient": "sample"}),
    "no ID": VISITS.drop(columns="patient"),
    "no ID, and apart": pd.concat([TABLE] * 3).drop(columns="patient"),
}


@pytest.mark.parametrize("form", FORMS)
def test_repeats_stop_or_are_settled(form):
    with pytest.raises(sk.DataError, match="600 rows seem to be 200 patients"):
        read(FORMS[form])
    assert_same(*read(FORMS[form], repeated="first"))
    X, _ = read(FORMS[form], repeated="cluster")
    assert (X.shape, set(X.index.value_counts()), bool(X.index.name)) == ((600, 4), {3}, True)
    assert sk.reading_of(X).flow == [
        ("Rows read", 600),
        ("Rows analysed", 600),
        ("Patients analysed", 200),
    ]


@pytest.mark.parametrize("repeated", [None, "first", "cluster"])
def test_one_row_each_is_left_alone(repeated):
    assert_same(*read(TABLE, repeated=repeated))


def test_one_patient_twice_is_found():
    table = pd.concat([TABLE, TABLE[TABLE["died"] == 1][:1].assign(marker=1)])
    with pytest.raises(sk.DataError, match=r"column 'who' repeats .* row\(s\) 202"):
        read(table.rename(columns={"patient": "who"}))


def test_first_takes_the_outcome_from_the_row_that_has_it():
    last = VISITS.index % 3 == 2
    table = VISITS.assign(days=VISITS["days"].where(last), died=VISITS["died"].where(last))
    assert_same(*read(table, repeated="first"))


def test_outcomes_that_differ_can_only_be_grouped():
    table = VISITS.assign(days=patients(600)["days"], patient=NUMBERS).rename(
        columns={"patient": "x"}
    )
    with pytest.raises(sk.DataError, match=r"Rows 2 and 3 are one patient's.*--repeated cluster"):
        read(table, repeated="first")
    assert read(table, repeated="cluster")[0].index.nunique() == 200


def test_clusters():
    table = VISITS.assign(centre=VISITS.index // 60)
    X, _ = read(table, cluster="centre")
    assert (X.index.name, X.index.nunique(), X.shape) == ("centre", 10, (600, 4))
    assert "centre" in read(table, cluster="centre", kinds={"centre": "nominal"})[0]
    with pytest.raises(sk.DataError, match="200 patients"):
        read(VISITS.assign(centre=VISITS.index % 7), cluster="centre")
    with pytest.raises(sk.DataError, match=r"'centre' is missing in row\(s\) 2\."):
        read(TABLE.assign(centre=[None, *[1] * 199]), cluster="centre")


def test_rs_own_long_tables():
    in_r("for (n in c('heart', 'cgd', 'colon', 'pbcseq')) write.csv(get(n), paste0(n, '.csv')); 0")
    for name, time, event in (("heart", "stop", "event"), ("cgd", "tstop", "status")):
        table = pd.read_csv(f"{name}.csv", index_col=0)
        for form in (table, table.drop(columns="id"), table.sample(frac=1, random_state=0)):
            with pytest.raises(sk.DataError, match="start-stop rows"):
                read(form, time, event, repeated="cluster")
    with pytest.raises(sk.DataError, match="929 patients"):
        read(pd.read_csv("colon.csv").rename(columns={"id": "z"}), "time", "status")
    visits = pd.read_csv("pbcseq.csv", index_col=0).drop(columns="id")
    X, _ = read(visits, "futime", "status", event_value=2, censored_value=0, repeated="first")
    assert (len(X), "age" in X) == (312, True)


@pytest.mark.parametrize("order", [["days"], ["sex", "stage", "age"], ["age"]])
@pytest.mark.parametrize("step", [1, 30, 365])
def test_a_sorted_table_with_tied_times_has_no_repeats(order, step):
    table = patients(2000).drop(columns=["patient", "marker"])
    table = table.assign(
        days=-(table["days"] // -step), older=table["age"] > 65, decade=table["age"] // 10
    )
    assert len(read(table.sort_values(order))[1]) == 2000
