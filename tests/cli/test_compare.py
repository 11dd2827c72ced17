import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survkern as sk
from survkern.cli import main

COMMAND = "compare cohort.csv --time days --event status --repeats 2 --no-report --out run"


@pytest.fixture
def table():
    random, table = np.random.default_rng(0), pd.read_csv(sk.EXAMPLE_FILE)
    table["status"] = (table.pop("died") == "yes") * random.choice([1, 1, 2], len(table))
    table["entered"] = (table["days"] * random.uniform(0, 0.5, len(table))).round(2)
    table["weight"] = random.uniform(0.5, 2, len(table)).round(2)
    table["centre"] = random.integers(40, size=len(table))
    table.to_csv("cohort.csv", index=False)
    return table


def test_every_option_reaches_the_models(table, capsys):
    options = (
        "--event-value 1 --censored-value 0 --entry entered --weights weight --cluster centre "
        "--strata sex --use age,marker,sex"
    )
    main(shlex.split(f"{COMMAND} {options}"))
    y = sk.make_target(table["days"], table["status"], 1, 0, table["entered"])
    settings = {"sample_weight": table["weight"], "groups": table["centre"], "strata": "sex"}
    with pytest.warns(sk.DataWarning, match="Left out recommended"):
        expected = sk.compare(table[["age", "sex", "marker"]], y, repeats=2, **settings)
    assert sk.load_results("run").scores["test_c"].tolist() == pytest.approx(
        expected.scores["test_c"].tolist()
    )
    said = capsys.readouterr()
    assert "Left out recommended" in said.err
    assert "The comparator is cox" in said.out
    with pytest.raises(SystemExit):
        main(shlex.split(f"{COMMAND} {options} --out other --model aft"))
    assert "AFT cannot honour" in capsys.readouterr().err
    assert not Path("other").exists()


def test_models_by_name_with_a_block_and_no_cox_model(table, capsys):
    genes = pd.DataFrame(np.random.default_rng(1).normal(size=(len(table), 30))).add_prefix("g_")
    table[["days", "status", "age"]].join(genes).to_csv("cohort.csv", index=False)
    options = "--event-value 1 --event-value 2 --block genes=g_* --model kernel_cox --model linear"
    main(shlex.split(f"{COMMAND} {options}"))
    (study,) = sk.load_results("run").record.studies
    assert study["patients"]["columns"] == {"age": "continuous", "genes": "block"}
    assert pd.read_csv("run/differences.csv")["versus"].tolist() == ["kernel_cox"]
    assert "comparator" not in capsys.readouterr().out
