import shlex

import pandas as pd
import pytest

import survkern as sk
from survkern.cli import main


@pytest.fixture
def run(capsys):
    """Run a command beside a copy of the example cohort, and give what it printed."""
    pd.read_csv(sk.EXAMPLE_FILE).to_csv("cohort.csv", index=False)

    def command(line, status=0):
        try:
            main(shlex.split(line))
        except SystemExit as stop:
            assert stop.code == status, capsys.readouterr().err  # noqa: PT017
        else:
            assert status == 0
        return capsys.readouterr()

    return command
