import numpy as np
import pandas as pd
import pytest

import survkern as sk
from tests.files.samples import COVARIATES, TABLE, read

pytestmark = pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")
GENES = pd.DataFrame(
    np.random.default_rng(0).normal(8, 2, (200, 30)).round(3), TABLE["patient"]
).add_prefix("g")
GENES.iloc[3, 4] = np.nan
NAMES = list(GENES)
SHUFFLED = GENES.sample(frac=1, random_state=0)


def assert_joined(X, genes=GENES):
    assert list(X) == COVARIATES + NAMES
    np.testing.assert_array_equal(X[NAMES], genes)
    assert sk.reading_of(X).blocks == {"genes": NAMES}


@pytest.mark.parametrize("block", ["G[0-9]*", NAMES])
def test_a_block_in_the_file_itself(block):
    X, _ = read(TABLE.join(GENES, "patient"), blocks={"genes": block})
    assert_joined(X)
    assert sk.reading_of(X).columns[-1] == (
        "genes",
        "block",
        "30 columns: g0, g1, g2 and 27 more",
        1,
    )


SAVED = {
    "genes in columns": SHUFFLED.to_csv(),
    "genes in rows": SHUFFLED.T.to_csv(sep="\t"),
    "R's names": SHUFFLED.T.rename(columns=lambda name: name.replace("-", ".").lower()).to_csv(
        sep="\t", index_label=False
    ),
    "decimal commas": SHUFFLED.T.to_csv(sep=";", decimal=","),
    "a second label": SHUFFLED.T.assign(entrez=range(30))[["entrez", *SHUFFLED.index]].to_csv(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_second_file_is_joined_by_id(form, tmp_path):
    (tmp_path / "genes.txt").write_text(SAVED[form])
    assert_joined(read(TABLE, blocks={"genes": "genes.txt"})[0])


@pytest.mark.parametrize("frame", [SHUFFLED, SHUFFLED.T, SHUFFLED.reset_index()])
def test_a_data_frame_is_joined_too(frame):
    assert_joined(read(TABLE, blocks={"genes": frame})[0])


def test_unmatched_patients_are_reported():
    with pytest.warns(sk.DataWarning) as said:
        X, y = read(TABLE[:190], id="patient", blocks={"genes": GENES[2:]})
    assert "Left out 2 row(s) not in block 'genes': 'AB-0000', 'AB-0001'." in str(said[0].message)
    assert "has 10 not in the cohort: 'AB-0190'" in str(said[1].message)
    assert_joined(X, GENES[2:190])
    assert y["time"].tolist() == TABLE["days"][2:190].tolist()
    assert sk.reading_of(X).left_out == (("not in every block", 2),)


def test_one_gene_in_two_blocks():
    X, _ = read(TABLE, blocks={"rna": GENES, "copies": GENES[["g1"]] + 1})
    assert sk.reading_of(X).blocks["copies"] == ["copies:g1"]
    assert (X["copies:g1"] - X["g1"]).round(9).eq(1).all()


@pytest.mark.parametrize(
    ("table", "block", "message"),
    [
        (TABLE, "ENSG*", "is no file, and matches no column"),
        (TABLE.drop(columns="patient"), GENES, "--id"),
        (TABLE, GENES.rename(index="{}-01".format), "none of the cohort's IDs, such as 'AB-0000'"),
        (TABLE, pd.concat([GENES, GENES[:1]]), "'AB-0000' more than once"),
        (TABLE, GENES.assign(g2="high"), "'g2' should hold numbers"),
        (TABLE, GENES.assign(g2=TABLE["days"].to_numpy() / 7), r"away: 'g2' \(it equals the time"),
    ],
    ids=range(6),
)
def test_errors(table, block, message):
    with pytest.raises(sk.DataError, match=message):
        read(table, blocks={"genes": block})


def test_a_wide_file():
    genes = pd.DataFrame(np.random.default_rng(0).normal(8, 2, (40, 20_000)).round(2)).add_prefix(
        "ENSG0000"
    )
    X, _ = read(TABLE[:40].join(genes))
    np.testing.assert_array_equal(X.iloc[:, 4:], genes)
    assert sk.reading_of(X).account().count("\n") < 80


def test_new_patients_get_their_blocks_from_either_place():
    copies = GENES[["g1"]] + 1
    X, y = read(TABLE, blocks={"rna": GENES, "copies": copies})
    model = sk.KernelCox(blocks=sk.reading_of(X).blocks).fit(X, y)
    with pytest.raises(sk.DataError, match=r"Block 'rna' lacks 'g0'.*--block rna=FILE"):
        sk.read_patients(TABLE, model)
    blocks = {"copies": copies, "rna": SHUFFLED.T[::-1].drop(columns="AB-0000")}
    with pytest.warns(sk.DataWarning, match="not in block 'rna': 'AB-0000'"):
        new = sk.read_patients(TABLE, model, blocks=blocks)
    assert new.index.tolist() == TABLE["patient"][1:].tolist()
    np.testing.assert_allclose(model.predict(new), model.predict(X)[1:])
    X.iloc[:1, ::-1].to_csv("one.csv", index=False)
    np.testing.assert_allclose(
        model.predict(sk.read_patients("one.csv", model)), model.predict(X)[:1]
    )
