"""The examples in the README, the docs and the notebooks run, and the site builds."""

import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import nbclient
import nbformat
import pytest

import survkern as sk
from survkern import cli
from tests.references import ROOT, in_python

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NEEDS_MORE = {"--download", "--scheduler", "--as-published"}  # These are only parsed.


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("survkern ")]


@pytest.mark.filterwarnings("ignore::survkern.errors.DataWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(page):
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    assert names["sk"] is sk


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda p: p.name)
def test_commands(page, capsys):
    Path("data").symlink_to(ROOT / "data")
    for name, *arguments in commands(page):
        if NEEDS_MORE & set(arguments):
            assert cli.survkern.commands[name].make_context(name, arguments).params
        else:
            quick = (
                ["--repeats", "2", "--jobs", "1"]
                if name in ("compare", "reproduce", "simulate")
                else []
            )
            cli.main([name, *arguments, *quick])
            assert capsys.readouterr().out


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.name)
def test_notebooks(path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    done = nbclient.execute(nbformat.read(path, 4), timeout=200)
    assert any(cell.get("outputs") for cell in done.cells)


def test_the_site_builds_and_lists_every_public_name():
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--quiet"]
    subprocess.run([*build, "--site-dir", Path("site").resolve()], cwd=ROOT, check=True)
    page = Path("site/api/index.html").read_text("utf-8")
    assert [name for name in sk.__all__ if name not in page] == []


def test_a_wheel_runs_outside_the_checkout(no_authors):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(Path().glob("*.whl"))).extractall("installed")
    assert Path("installed/survkern/py.typed").exists()
    done = in_python(
        "import survkern.cli, survkern.resources as r; print(r.R_SCRIPTS); "
        "survkern.cli.main('reproduce --dataset lung --repeats 1 --jobs 1'.split()); "
        f"survkern.cli.main(['export', '{ROOT}/tests/fixtures/model-v1.json', 'a.html', 'a.R'])",
        cwd="installed",
    )
    assert "installed/survkern/r_scripts" in done.stdout
    assert "Table 2, lung" in done.stdout
