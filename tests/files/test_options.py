import shlex

import click
import numpy as np
import pytest

import survkern as sk
from survkern.cli import reading
from tests.files.samples import COVARIATES, TABLE, assert_same, labels, read
from tests.files.test_blocks import GENES, NAMES

pytestmark = pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")


def parse(decorator, table, line):
    table.to_csv("cohort.csv", index=False)
    command = click.command()(decorator(lambda **_: None))
    return command.make_context(
        "", shlex.split(f"cohort.csv --time days --event died {line}")
    ).params


def test_a_command_gets_everything_and_no_option_is_left():
    GENES.T.to_csv("genes.csv")
    table = TABLE.assign(
        died=[0, 1, 2, 3] * 50,
        w=TABLE.index % 3 + 1,
        site=TABLE.index % 5,
        family=TABLE.index // 2,
        wait=0.5,
    )
    options = parse(
        reading.cohort_options,
        table,
        "--event-value 1 --censored-value 0 --censored-value 3 --entry wait --weights w --strata SITE --cluster family "
        "--block genes=genes.csv --use age,sex --use marker --outcome-name relapse --time-unit weeks "
        "--select subsets --keep Age",
    )
    cohort = reading.take_cohort(options)
    assert options == {}
    assert list(cohort.X) == ["age", "sex", "marker", "site", *NAMES]
    assert (cohort.strata, cohort.blocks, cohort.selector.keep) == (
        ["site"],
        {"genes": NAMES},
        ["age"],
    )
    assert (cohort.X.index.name, cohort.X.index.nunique(), cohort.X["site"].dtype) == (
        "family",
        100,
        "category",
    )
    assert cohort.sample_weight.tolist() == table["w"].tolist()
    assert (
        cohort.y[["competing", "entry"]].tolist() == [(0, 0.5), (0, 0.5), (1, 0.5), (0, 0.5)] * 50
    )
    assert labels(cohort.y) == {"event": "relapse", "competing": ("2",), "time_unit": "weeks"}


def test_a_cohort_to_score_is_read_as_its_models_expect():
    X, y = read(TABLE, kinds={"stage": ["I", "II", "III"]})
    schemas = [
        sk.SurvivalSVM().fit(X[names], y).schema_ for names in (COVARIATES[:3], COVARIATES[2:])
    ]
    table = TABLE.assign(score=np.linspace(0, 1, 200), cause=TABLE["died"], junk="<5").iloc[
        [*range(200), 7], ::-1
    ]
    with pytest.raises(sk.DataError, match="--repeated"):
        reading.take_validation_cohort(parse(reading.outcome_options, table, ""), schemas)
    options = parse(reading.outcome_options, table, "--repeated first --id patient")
    cohort = reading.take_validation_cohort(options, schemas, ["Score", "sex"])
    assert options == {}
    assert_same(cohort.X, cohort.y)
    assert cohort.X["stage"].cat.ordered
    assert cohort.extra.index.equals(cohort.X.index)
    assert cohort.extra.to_numpy().tolist() == table[["score", "sex"]][:200].to_numpy().tolist()


def test_a_block_needs_a_name():
    with pytest.raises(click.UsageError, match="NAME=PATTERN"):
        reading.take_cohort(parse(reading.cohort_options, TABLE, "--block g*"))
