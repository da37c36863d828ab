import csv
import itertools
import shutil
from collections import Counter
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import diarlib
from data_scripts.corpora.paths import REPOSITORY_ROOT, RESULTS_DIRECTORY, get_data_directory
from data_scripts.corpora.recording_sets import RecordingSet, Side
from data_scripts.experiments import recognition
from data_scripts.experiments.cache import Cache
from data_scripts.experiments.calls import load_call_directory
from diarlib.annotation import Turns
from diarlib.evaluation.corpus import Recording
from diarlib.models.gmm import GMM
from diarlib.pipelines.recognition import RecognitionModel

SIDES = """recording,speaker,person
call,Allison,allison
call,Carlo,carlo
similar,June,june
similar,Ivrvoice,ivr
lopsided,Allison,allison
lopsided,June,june
"""


@pytest.fixture
def load_embedded_calls(tmp_path):
    def load_embedded_calls(sides):
        directory = shutil.copytree(diarlib.example().parent, tmp_path / "calls")
        (directory / "sides.csv").write_text(sides)
        return load_call_directory(directory)

    return load_embedded_calls


@pytest.fixture
def ubm(rng):
    """Random components, which cover the standard normal distribution of warped features."""
    return GMM(np.full(32, 1 / 32), rng.normal(0, 0.5, (32, 26)), np.ones((32, 26)))


def build_calls(*calls):
    """Return calls without audio, each from (agent, caller, session)."""
    sides = {
        f"call{index}": [Side(a, a, session, role="agent"), Side(b, b, session, role="caller")]
        for index, (a, b, session) in enumerate(calls)
    }
    return RecordingSet([Recording(name, Path(), Turns([]), None) for name in sides], sides)


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_target_trials_outscore_non_target_trials(
    load_embedded_calls, tmp_path, monkeypatch, ubm, rng
):
    size = ubm.means.size
    model = RecognitionModel(ubm, np.zeros(size), np.zeros((size, 0)), rng.normal(size=(200, size)))
    monkeypatch.setattr(recognition, "train_background_model", lambda cache: model)
    cache = Cache(tmp_path / "cache", jobs=1)
    recognition.run_experiment(load_embedded_calls(SIDES), tmp_path, cache)
    rows = read_rows(tmp_path / "recognition.csv")
    targets = [row for row in rows if row["person"] in row["people"].split()]
    non_targets = [row for row in rows if row not in targets]
    assert len(targets) == 4
    assert len(non_targets) == 8
    for condition in "reference/reference", "default nap/default nap":
        lowest_target_score = min(float(row[condition]) for row in targets)
        assert lowest_target_score > max(float(row[condition]) for row in non_targets)


def test_experiment_without_trials_is_rejected(tmp_path):
    calls = build_calls(("a", "b", "1"), ("a", "c", "1"))
    with pytest.raises(diarlib.DiarlibError, match="all the calls share a session"):
        recognition.run_experiment(calls, tmp_path, Cache(tmp_path, jobs=1))


@pytest.mark.parametrize(
    ("test_call", "is_target", "confound"),
    [
        (("c", "a", "2"), True, "none"),
        (("c", "d", "2"), False, "none"),
        (("a", "c", "1"), True, "session"),
        (("c", "d", "1"), False, "session"),
        (("a", "b", "2"), True, "partner"),
        (("b", "c", "2"), False, "partner"),
        (("a", "b", "1"), True, "both"),
    ],
)
def test_trial_names_its_confound(test_call, is_target, confound):
    calls = build_calls(("a", "b", "1"), test_call)
    trial = recognition.list_trials(calls, with_shared_sessions=True)[0]
    assert trial == recognition.Trial(0, 0, 1, is_target, confound)


def test_side_is_tested_only_on_calls_with_its_group(load_embedded_calls):
    sides = SIDES.replace("person\n", "person,group\n").replace("carlo", "carlo,male")
    trials = recognition.list_trials(load_embedded_calls(sides))
    assert {trial.side_index for trial in trials if trial.enrollment_index == 0} == {0}


def test_call_sample_keeps_rare_sessions_and_limits_common_ones(monkeypatch):
    monkeypatch.setattr(recognition, "CALLS_PER_SESSION", 3)
    calls = build_calls(*[("a", "b", "1")] * 20, ("a", "b", "2"))
    sample = recognition.sample_calls(calls)
    sessions = Counter(calls.sides[call.name][0].session for call in sample.recordings)
    assert sessions == {"1": 3, "2": 1}


def test_trial_sample_enrolls_only_persons_with_several_sessions():
    calls = build_calls(("a", "b", "1"), ("a", "c", "2"), ("b", "d", "1"))
    enrolled_sides = {trial[:2] for trial in recognition.sample_trials(calls)}
    assert enrolled_sides == {(0, 0), (1, 0)}


def test_trial_sample_limits_each_kind_of_trial(monkeypatch):
    monkeypatch.setattr(recognition, "TRIAL_COUNTS", {("none", True): 2, ("none", False): 1})
    pairs = itertools.combinations("abcdef", 2)
    calls = build_calls(*[(*pair, session) for pair in pairs for session in "12"])
    trials = [trial for trial in recognition.sample_trials(calls) if trial[:2] == (0, 0)]
    assert sorted(trial.is_target for trial in trials) == [False, True, True]


def test_trial_score_is_maximum_over_test_clusters():
    calls = build_calls(("b", "a", "1"), ("a", "c", "2"))
    matrix = np.array([[9, 9, 1, 2], [9, 9, 7, 8], [9, 9, 9, 9], [9, 9, 9, 9]])
    [row] = recognition.score_trials(calls, recognition.list_trials(calls)[:1], {"score": matrix})
    assert row == {
        "train": "call0",
        "person": "a",
        "test": "call1",
        "people": "a c",
        "score": 2,
        "confound": "none",
        "role": "caller",
        "test_role": "agent",
    }


def test_side_supervectors_ignore_cluster_names(load_embedded_calls, ubm):
    call = load_embedded_calls(SIDES).recordings[0]
    names = {"Allison": "z", "Carlo": "a"}
    turns = [diarlib.Turn(t.start, t.end, names[t.speaker], t.recording) for t in call.reference]
    np.testing.assert_array_equal(
        recognition.extract_side_supervectors(call, Turns(turns), ubm),
        recognition.extract_side_supervectors(call, call.reference, ubm),
    )


def test_empty_hypothesis_gives_zero_supervectors(load_embedded_calls, ubm):
    call = load_embedded_calls(SIDES).recordings[0]
    supervectors = recognition.extract_side_supervectors(call, Turns([]), ubm)
    np.testing.assert_array_equal(supervectors, np.zeros((2, ubm.means.size)))


def test_calls_that_share_a_session_form_no_trial(load_embedded_calls):
    sides = SIDES.replace("person\n", "person,session\n").replace("allison", "allison,monday")
    trials = recognition.list_trials(load_embedded_calls(sides))
    pairs = {(trial.enrollment_index, trial.test_index) for trial in trials}
    assert pairs == {(0, 2), (2, 0), (1, 2), (2, 1)}


def test_sides_with_unknown_label_are_rejected(load_embedded_calls):
    with pytest.raises(diarlib.DiarlibError, match=r"'call' has rows for \['Allison', 'Karl'\]"):
        load_embedded_calls(SIDES.replace("Carlo", "Karl"))


def test_sides_without_person_column_are_rejected(load_embedded_calls):
    with pytest.raises(diarlib.DiarlibError, match="expected the columns recording,speaker,person"):
        load_embedded_calls(SIDES.replace("person", "name"))


def test_notebook_reproduces_stored_scores_on_corpus_sample(tmp_path):
    source_directory = get_data_directory() / "harper-valley-calls/test"
    if not (source_directory.is_dir() and source_directory.with_name("development").is_dir()):
        pytest.skip("needs Harper Valley's calls: make data training-data")
    rows = read_rows(RESULTS_DIRECTORY / "recognition.csv")
    rows = [row for row in rows if row["confound"] == "none"]
    target = next(row for row in rows if row["test_role"])
    side_rows = [
        r for r in rows if (r["train"], r["person"]) == (target["train"], target["person"])
    ]
    non_target = next(row for row in side_rows if not row["test_role"])
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for pattern in "sides", target["train"], target["test"], non_target["test"]:
        for path in source_directory.glob(f"{pattern}.*"):
            shutil.copy(path, corpus)

    path = REPOSITORY_ROOT / "book/evaluation/speaker_recognition.ipynb"
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        cell.source = cell.source.replace("CORPUS = None", f"CORPUS = {str(corpus)!r}")
        cell.source = cell.source.replace("(CACHE_DIRECTORY)", f"(Path({str(tmp_path)!r}), jobs=1)")
    notebook.cells.append(nbformat.v4.new_code_cell(f"live.to_csv({str(tmp_path / 'live.csv')!r})"))
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()

    live = {(r["train"], r["person"], r["test"]): r for r in read_rows(tmp_path / "live.csv")}
    for expected in target, non_target:
        actual = live[expected["train"], expected["person"], expected["test"]]
        for condition in map("/".join, recognition.CONDITIONS):
            assert float(actual[condition]) == pytest.approx(float(expected[condition]), abs=0.02)
