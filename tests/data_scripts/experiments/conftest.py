import csv
import subprocess
import sys

import pytest

from data_scripts.corpora.paths import REPOSITORY_ROOT


@pytest.fixture(scope="session")
def read_rows():
    def read_rows(path):
        return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))

    return read_rows


@pytest.fixture(scope="session")
def run_script():
    """Run an experiment's command on `directory`, and return the results' directory."""

    def run_script(module, directory, *options):
        command = [sys.executable, "-m", f"data_scripts.{module}", "--folder", directory, *options]
        command += ["--results", directory / "results", "--cache", directory / "cache"]
        subprocess.run(command, check=True, cwd=REPOSITORY_ROOT)
        return directory / "results"

    return run_script
