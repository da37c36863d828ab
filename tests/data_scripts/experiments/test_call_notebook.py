"""The chapter on calls, run on the real corpus, reproduces the stored results."""

import shutil

import nbformat
import pytest
from nbclient import NotebookClient

from data_scripts.corpora.paths import REPOSITORY_ROOT, RESULTS_DIRECTORY, get_data_directory
from data_scripts.experiments.results import SCORE_COMPONENTS


def test_notebook_reproduces_stored_rows_on_corpus_sample(tmp_path, read_rows):
    source_directory = get_data_directory() / "harper-valley-calls/test-long"
    if not source_directory.is_dir():
        pytest.skip("needs the corpus harper-valley-test-long")
    recording = min(source_directory.glob("*.wav")).stem
    for path in source_directory.glob(f"{recording}.*"):
        shutil.copy(path, tmp_path)

    path = REPOSITORY_ROOT / "book/evaluation/calls.ipynb"
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        cell.source = cell.source.replace("CORPUS = None", f"CORPUS = {str(tmp_path)!r}")
    notebook.cells.append(nbformat.v4.new_code_cell(f"live.to_csv({str(tmp_path / 'live.csv')!r})"))
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()

    def index_scores(rows):
        return {(r["system"], name): float(r[name]) for r in rows for name in SCORE_COMPONENTS}

    stored = [r for r in read_rows(RESULTS_DIRECTORY / "calls.csv") if r["recording"] == recording]
    actual = index_scores(read_rows(tmp_path / "live.csv"))
    assert actual == pytest.approx(index_scores(stored), abs=0.5)
