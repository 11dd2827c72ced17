import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survkern as sk
from survkern.cohort.labels import label
from tests.export.browser import PROGRAM, Browser
from tests.export.models import CASES, cohort, reloaded, saved, table_of

pytestmark = pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")
# Fills each field that has this label, as a reader would, and gives what the page then shows.
FILL = """(entries) => {
  for (const [name, text] of Object.entries(entries)) {
    const field = [...document.querySelectorAll("label")].find((l) => l.textContent === name).control;
    const option = (words) => [...field.options].find((o) => o.textContent === words);
    field.value = field.options && text ? (option(text) ?? option("Another level")).value : text;
  }
  document.querySelector("input").dispatchEvent(new Event("input", { bubbles: true }));
  const shown = [...document.querySelectorAll("data")].filter((figure) => figure.checkVisibility());
  return { ...Object.fromEntries(shown.map((d) => [d.id, d.value])), text: document.body.innerText };
}"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    if PROGRAM is None:
        pytest.skip("There is no Chromium on PATH or in SURVKERN_BROWSER.")
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def browser(running):
    yield running
    running.run("0")
    asked = {event["request"]["url"] for event in running.seen("Network.requestWillBeSent")}
    assert asked - {"data:,"} == {Path("page.html").resolve().as_uri()}
    assert not running.seen("Runtime.exceptionThrown")
    assert not running.seen("Log.entryAdded")  # A blocked request, or a malformed drawing.


def show(browser, model, width=1100, time=None):
    model.export("page.html", time)
    browser.open("page.html", width)


def fill(browser, entries):
    texts = {name: "" if pd.isna(value) else label(value) for name, value in entries.items()}
    return browser.run(f"({FILL})({json.dumps(texts)})")


def assert_equals_python(browser, model, new, time, given):
    expected = table_of(model, new, [time], given=given, explain=True)
    at = expected.rename(columns=lambda name: name.removesuffix(f"_at_{label(time)}"))
    wanted = {"risk": at["risk"], "survival": at["survival"]}
    wanted["median"] = at["median_survival"].mask(lambda m: m > model.fitted_.ends().max(), np.inf)
    wanted["probability"] = at["incidence"] if model.is_competing_ else 1 - at["survival"]
    if model.is_competing_:
        wanted["competing-0"] = at["competing_2"]
    if "incidence_lower" in at:
        wanted |= {"lower": at["incidence_lower"], "upper": at["incidence_upper"]}
    elif "survival_lower" in at:
        wanted |= {"lower": 1 - at["survival_upper"], "upper": 1 - at["survival_lower"]}
    effects = at.filter(like="effect_of_").items()
    wanted |= {f"effect-{k}": column for k, (_, column) in enumerate(effects)}
    times = {"Horizon": time, "Event-free so far": given}
    found = pd.DataFrame([fill(browser, row | times) for row in new.to_dict("records")])
    assert set(found) == {*wanted, "text"}
    for name, column in wanted.items():
        np.testing.assert_allclose(found[name].map(float), column, 1e-10, 1e-10, err_msg=name)


@pytest.mark.parametrize("case", [*(case for case in CASES if case != "blocks"), "version 1"])
def test_it_shows_pythons_predictions(browser, case):
    model, new, times = saved(case)
    show(browser, model)
    assert_equals_python(browser, model, new[:8], times[2], 0)
    assert_equals_python(browser, model, new[8:11], times[-1], times[1])
    assert_equals_python(browser, model, new[11:12], times[-1], times[-2])
    assert browser.run("document.querySelectorAll('.band').length") == model.fitted_.has_errors


def test_it_works_by_keyboard_on_a_phone(browser):
    model, *_ = saved("kernel cox")
    show(browser, model, width=320, time=3)
    browser.type("\t71\t2,5\tM\tl\tII\t2")
    patient = {"age": 71, "marker": 2.5, "sex": "M", "site": "lung", "stage": "II", "centre": 2}
    probability = model.predict_incidence(patient, [3]).squeeze()
    shown = fill(browser, {})
    assert float(shown["probability"]) == pytest.approx(probability, abs=1e-10)
    assert f"{probability:.1%}" in shown["text"]
    assert "For research only" in shown["text"]
    assert browser.run("document.documentElement.scrollWidth") == 320
    assert browser.run("[...document.querySelectorAll('input, select')].every((f) => f.labels[0])")


def test_wrong_input_gives_no_figure_and_far_input_a_warning(browser):
    model, new, _ = saved("competing, strata")
    show(browser, model)
    assert "Choose \u2068sex" in fill(browser, {})["text"]
    usual = {"age": 60, "marker": 1, "sex": "F", "site": "lung", "stage": "I", "centre": 1}
    usual |= {"Horizon": 2, "Event-free so far": 0}
    assert "probability" in fill(browser, usual)
    assert browser.run("document.querySelectorAll('#notes li').length") == 0
    wrong = [("age", "old"), ("age", "1,500"), ("age", "0x10"), ("age", "1e999"), ("Horizon", 1000)]
    for name, text in [*wrong, ("Horizon", None), ("Event-free so far", 3)]:
        assert set(fill(browser, usual | {name: text})) == {"text"}
        assert (
            browser.run("document.querySelector('[aria-invalid=true]').labels[0].innerText") == name
        )
    for age in (-999, 60 * 365):
        assert "is far outside" in fill(browser, usual | {"age": age})["text"]
        with pytest.warns(sk.DataWarning, match="far outside"):
            model.predict(new[6:7].assign(age=age))


def test_names_and_levels_stay_text(browser):
    X, _, time, code = cohort()
    attack = '</script><!--<script>"\'><img src=x onerror="window.ran=1">'
    X = X.replace({"lung": attack, "skin": "肺 {{ 7 * 7 }} `${x}`"})
    X = X.rename(columns={"age": attack, "marker": "__proto__", "sex": "model"})
    y = sk.make_target(time, code == 1, outcome_name="</title>" + attack, time_unit=attack)
    model = reloaded(sk.KernelCox().fit(X, y))
    show(browser, model)
    assert_equals_python(
        browser, model, X.drop(columns="__proto__").assign(__proto__=np.nan)[:6], 2, 0
    )
    assert browser.run("[window.ran, document.images.length, document.scripts.length]") == [
        None,
        0,
        3,
    ]
    assert browser.run("document.title").endswith(attack)


def test_it_says_that_it_cannot_show_a_block():
    with pytest.raises(sk.DataError, match=r"cannot show a block.*'genes'"):
        saved("blocks")[0].export("page.html")
    assert not Path("page.html").exists()
