"""nbval passes a notebook that stores no output, so check that it has something to compare."""

import itertools
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest

BOOK_DIRECTORY = Path(__file__).parents[2] / "book"
CHAPTER_PATHS = sorted(BOOK_DIRECTORY.glob("*/*.ipynb"))


def read_markdown(path):
    cells = nbformat.read(path, 4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


@pytest.mark.parametrize("path", CHAPTER_PATHS, ids=lambda path: path.stem)
def test_chapter_stores_only_text_outputs(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    outputs = [output for cell in cells for output in cell.outputs]
    assert all(cell.execution_count for cell in cells), "run `make outputs`"
    assert any(output.output_type == "stream" for output in outputs)
    mime_types = {mime_type for output in outputs for mime_type in output.get("data", {})}
    assert mime_types == {"text/plain"}


@pytest.mark.parametrize("path", CHAPTER_PATHS, ids=lambda path: path.stem)
def test_chapter_has_no_myst_syntax(path):
    text = read_markdown(path)
    assert not re.search(r"(```|:::)\{|\{[a-z:]+\}`", text), "JupyterLab would show this MyST raw"


@pytest.mark.parametrize("path", CHAPTER_PATHS, ids=lambda path: path.stem)
def test_solution_follows_each_exercise(path):
    for cell, next_cell in itertools.pairwise(nbformat.read(path, 4).cells):
        assert cell.source.startswith("### Exercise: ") == (next_cell.source == "#### Solution")


@pytest.mark.parametrize("path", CHAPTER_PATHS, ids=lambda path: path.stem)
def test_chapter_that_reads_results_asks_for_clone(path):
    reads_results = any("../results" in cell.source for cell in nbformat.read(path, 4).cells)
    assert reads_results == ("you need a clone" in " ".join(read_markdown(path).split()))


def test_nbval_detects_changed_number_in_stream_and_table(tmp_path):
    text = (BOOK_DIRECTORY / "two_speakers/pca_in_two_dimensions.ipynb").read_text(encoding="utf-8")
    text = text.replace("PCA: 35.4%", "PCA: 35.5%").replace("fier | 14.6%", "fier | 14.7%")
    (tmp_path / "changed.ipynb").write_text(text, encoding="utf-8")
    shutil.copy(BOOK_DIRECTORY / "conftest.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-q"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.stdout.splitlines()[-1].startswith("2 failed")


def test_meetings_chapter_reproduces_stored_scores(ami_meeting, tmp_path):
    for path in ami_meeting.audio.parent.glob(f"{ami_meeting.name}.*"):
        shutil.copy(path, tmp_path)
    cells = nbformat.read(BOOK_DIRECTORY / "evaluation/meetings.ipynb", 4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    code = code.replace("= diarlib.example().parent", f"= {str(tmp_path)!r}")
    namespace = {}
    exec(code.partition("def compute_der")[0], namespace)
    stored = pd.read_csv(BOOK_DIRECTORY / "results/meetings.csv")
    rows = namespace["scores"].merge(stored, on=["system", "recording"], suffixes=("", "_stored"))
    assert len(rows) == len(namespace["SYSTEMS"])
    for name in "miss", "false_alarm", "confusion":
        assert list(rows[name]) == pytest.approx(list(rows[f"{name}_stored"]), abs=1)
