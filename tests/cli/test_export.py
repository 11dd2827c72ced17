from pathlib import Path

import pytest

import survkern as sk

FIT = "fit cohort.csv --time days --event died"
OUTS = ["page.html", "score.R", "points.csv"]


def test_the_command_writes_what_the_method_does_and_can_be_run_again(run):
    run(f"{FIT} --out model.json")
    run(f"export model.json {' '.join(OUTS)}")
    assert not run(f"export model.json {' '.join(OUTS)} --at 365").err
    for name in OUTS:
        sk.load_model("model.json").export(f"own-{name}", time=365)
        assert Path(name).read_bytes() == Path(f"own-{name}").read_bytes()
    assert "died by 365 days" in Path("points.csv").read_text()


def test_an_exact_model_is_exported_as_its_coarse_form_and_says_so(run):
    run(f"{FIT} --model recommended --exact --out exact.json")
    run(f"{FIT} --model recommended --out coarse.json")
    said = run("export exact.json exact.R").err
    assert "without --exact" in said
    assert "survival changes by at most" in said
    run("export coarse.json coarse.R")
    assert Path("exact.R").read_text() == Path("coarse.R").read_text()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("cohort.csv", "is left as it is"),
        ("analysis.R", "is left as it is"),
        ("index.html", "is left as it is"),
        ("score.py", "must end in .html"),
        ("nowhere/score.R", "no folder"),
        ("--at 1e6", "within follow-up"),
        ("--at nan", "within follow-up"),
    ],
)
def test_a_refusal_writes_nothing(run, more, message):
    model = sk.KernelCox().fit(*sk.load_dataset("veteran"))
    model.save("model.json")
    Path("analysis.R").write_text("library(survival)\n")
    Path("index.html").write_text("<!doctype html>\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(f"export model.json page.html {more}", status=1).err
    with pytest.raises(sk.DataError, match="is left as it is"):
        model.export("analysis.R")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
