import numpy as np
import pandas as pd
import pytest

import survkern as sk
from survkern.files import FileOptions, Roles, read_cohort_file
from tests.files.samples import TABLE, assert_same, labels, read

pytestmark = pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")
START = pd.Timestamp("1995-01-01") + pd.to_timedelta(np.arange(200) * 37 % 3000, "D")
END = START + pd.to_timedelta(TABLE["days"].to_numpy(), "D")


def dated(start, end):
    return TABLE.drop(columns="days").assign(seen=start, left=end)


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d%m%Y", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%y", "%d%b%Y", "%d-%b-%y",
     "%d %B %Y", "%B %d, %Y", "%a, %d %b %Y", "%Y-%b-%d", "%Y年%m月%d日", "%Y-%m-%d 00:00:00", "%Y-%m-%dT00:00:00Z",
     "%d%b%Y:00:00:00", "%m/%d/%Y 12:00 AM"],
)  # fmt: skip
def test_dates_in_any_usual_spelling(spelling):
    X, y = read(dated(START.strftime(spelling), END.strftime(spelling)), "left", start="seen")
    assert_same(X, y)
    assert labels(y)["time_unit"] == "days"


def test_dates_in_a_data_frame_or_a_workbook():
    assert_same(*sk.read_cohort(dated(START, END), "left", "died", start="seen"))
    dated(START, END).to_excel("cohort.xlsx", index=False)
    assert_same(*read("cohort.xlsx", "left", start="seen"))


def test_the_order_of_day_and_month_is_asked_for():
    table = dated("01/02/2020", "03/04/2020")
    with pytest.raises(sk.DataError, match=r"'03/04/2020' in row 2.*--date-order"):
        read(table, "left", start="seen")
    assert read(table, "left", start="seen", date_order="dmy")[1]["time"][0] == 62
    assert read(table, "left", start="seen", date_order="mdy")[1]["time"][0] == 62
    table = dated("01/02/03", "02/03/05")
    days = [
        read(table, "left", start="seen", date_order=order)[1]["time"][0]
        for order in ("dmy", "mdy", "ymd")
    ]
    assert days == [760, 763, 395]


def test_the_time_of_day_counts_when_both_dates_have_one():
    assert (
        read(dated("2020-01-01 18:00", "2020-01-02 6:00 AM"), "left", start="seen")[1]["time"][0]
        == 0.5
    )
    assert read(dated("2020-01-01 18:00", "2020-01-02"), "left", start="seen")[1]["time"][0] == 1
    zones = dated("2020-01-01T18:00+01:00", "2020-01-02T06:30-04:30")
    assert read(zones, "left", start="seen")[1]["time"][0] == pytest.approx(0.75)


def test_a_date_with_no_day_is_the_middle_of_its_month():
    for start in ("2020-01", "01/2020", "Jan 2020", 202001):
        assert read(dated(start, "2020-01-25"), "left", start="seen")[1]["time"][0] == 10


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        ("2020-01-01", "2020-02-31", "'left' should hold dates, but has '2020-02-31' in row 2"),
        ("2020-01-01", "9999-12-31", "'left' should hold dates"),
        (43000, "2020-02-01", "'seen' should hold dates"),
        (171028, 180610, "should hold dates"),
        ("13/01/2020", "01/14/2020", "should hold dates"),
        (
            "2020-01-01",
            ["2019-01-01"] + ["2021-01-01"] * 199,
            r"'left' is before 'seen' in row\(s\) 2\.",
        ),
    ],
)
def test_bad_dates(start, end, message):
    with pytest.raises(sk.DataError, match=message):
        read(dated(start, end), "left", start="seen")


def test_start_censor_time_and_entry_together():
    table = dated(START, END.where(TABLE["died"] == 1)).assign(last=END)
    table = table.assign(joined=START + pd.to_timedelta(TABLE["days"].to_numpy() // 2, "D"))
    X, y = read(table, "left", start="seen", censor_time="last", entry="joined")
    assert_same(X, y)
    assert y["entry"].tolist() == (TABLE["days"] // 2).tolist()


def test_times_far_from_zero_are_ages_or_insisted_on():
    table = TABLE.assign(days=TABLE["days"] + 20_000)
    assert_same(*read(table, keep="days"), table)
    assert_same(*read(table.assign(joined=20_000), entry="joined"), table)


def test_an_entry_time_is_no_covariate():
    table = TABLE.assign(wait=TABLE["days"] * np.random.default_rng(1).random(200))
    with pytest.raises(sk.DataError, match=r"'wait' never exceeds the time.*--entry"):
        read(table)
    assert read(table, entry="wait")[1]["entry"].tolist() == table["wait"].tolist()
    with pytest.raises(sk.DataError, match=r"'wait' is at or after the time in row\(s\) 2\."):
        read(table.assign(wait=table["wait"].mask(table.index == 0, 1e4)), entry="wait")


def test_competing_causes():
    table = TABLE.assign(died=["alive", "relapse", "death", "Not Reported"] * 50)
    with pytest.raises(sk.DataError, match="--censored-value"):
        read(table, event_value="relapse", drop_invalid=True)
    _, y = read(table, event_value="relapse", censored_value="alive", drop_invalid=True)
    assert y[["event", "competing"]].tolist() == [(False, 0), (True, 0), (False, 1)] * 50
    assert labels(y) == {"event": "died", "competing": ("death",), "time_unit": "days"}
    _, y = read(table, event_value="relapse", censored_value=["alive", "death", "not reported"])
    assert (y.dtype.names, y["event"].tolist()) == (
        ("event", "time"),
        [False, True, False, False] * 50,
    )


def test_a_blank_can_be_said_to_mean_no_event():
    table = TABLE.assign(died=TABLE["died"].map({1: "x"}))
    with pytest.raises(sk.DataError, match=r"only events.*--censored-value ''"):
        read(table, event_value="x", drop_invalid=True)
    assert_same(*read(table, censored_value=""))


def test_a_code_before_a_word_is_trusted_only_if_the_word_agrees():
    with pytest.raises(sk.DataError, match="--event-value"):
        read(TABLE.assign(died=TABLE["died"].map({1: "0:Dead", 0: "1:Alive"})))


def test_invalid_rows_go_only_if_that_is_fair():
    assert (
        len(read(TABLE.assign(days=TABLE["days"].mask(TABLE.index % 5 == 0)), drop_invalid=True)[1])
        == 160
    )
    lost = (TABLE.index % 2 == 0) & (TABLE["died"] == 1)
    with pytest.raises(
        sk.DataError, match=f"would bias the cohort, since they are {lost.sum()} of"
    ):
        read(TABLE.assign(days=TABLE["days"].mask(lost)), drop_invalid=True)


def test_weights_follow_their_rows():
    table = TABLE.assign(w=np.arange(200.0) - 1)
    with pytest.raises(sk.DataError, match=r"'w' is missing or negative in row\(s\) 1\."):
        read_cohort_file(table, Roles("days", "died", weights="w"), FileOptions())
    cohort = read_cohort_file(
        table, Roles("days", "died", weights="w", drop_invalid=True), FileOptions()
    )
    assert_same(cohort.X, cohort.y, TABLE[1:])
    assert cohort.sample_weight.tolist() == list(range(199))


def test_names_and_units():
    table = TABLE.rename(columns={"days": "OS_MONTHS"})
    assert labels(read(table, "os_months")[1])["time_unit"] == "months"
    assert labels(read(TABLE.rename(columns={"days": "t"}), "t")[1])["time_unit"] == ""
    named = labels(read(table, "os_months", outcome_name="death", time_unit="moons")[1])
    assert (named["event"], named["time_unit"]) == ("death", "moons")
    with pytest.raises(sk.DataError, match="different units"):
        read(table.assign(last_days=5), "os_months", censor_time="last_days")
