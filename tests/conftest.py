"""Shared fixtures. A missing dependency skips a test locally, and fails it in CI."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import hypothesis
import numpy as np
import pytest
import soundfile

import diarlib
from diarlib import cli
from diarlib.evaluation.corpus import load_corpus

SHARED = Path(__file__).resolve().parents[2] / "shared"

# Property tests draw the same examples in every run. `--hypothesis-profile=thorough` draws more.
hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50)
hypothesis.settings.register_profile("thorough", deadline=None, max_examples=5000)
hypothesis.settings.load_profile("quick")


def require(present, description, required_in_ci=True):
    if not present:
        (pytest.fail if required_in_ci and os.environ.get("CI") else pytest.skip)(
            f"needs {description}"
        )


@pytest.fixture
def sctk():
    require(shutil.which("sctk"), "NIST's md-eval: apt-get install sctk")


@pytest.fixture(scope="session")
def run_ffmpeg():
    """Run the ffmpeg executable, and return its stdout."""
    require(shutil.which("ffmpeg"), "the ffmpeg program: apt-get install ffmpeg")

    def run_ffmpeg(*arguments):
        return subprocess.check_output(["ffmpeg", "-nostdin", "-v", "error", *map(str, arguments)])

    return run_ffmpeg


@pytest.fixture(scope="module")
def browser():
    require(shutil.which("chromium"), "Chromium: apt-get install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def run_subprocess(tmp_path):
    """Run the CLI in a subprocess."""

    def run_subprocess(*arguments, **options):
        command = [sys.executable, "-m", "diarlib", *map(str, arguments)]
        options = {"capture_output": True, "text": True, "cwd": tmp_path, **options}
        return subprocess.run(command, **options)

    return run_subprocess


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys, caplog):
    """Run the CLI in this process, and return its exit status, stdout and log messages."""
    monkeypatch.chdir(tmp_path)

    def run_cli(*arguments):
        caplog.clear()
        status = cli.main(list(map(str, arguments)))
        return status, capsys.readouterr().out, list(caplog.messages)

    return run_cli


@pytest.fixture
def prompt_directory():
    directory = Path("/usr/share/asterisk/sounds")
    require((directory / "it_IT_f_Menardi").is_dir(), "the voices that .ci/run installs")
    return directory


@pytest.fixture
def music_directory():
    directory = Path("/usr/share/asterisk/moh")
    require(any(directory.glob("*.wav")), "the hold music that .ci/run installs")
    return directory


@pytest.fixture
def public_cases():
    require(
        (SHARED / "scoring").is_dir(),
        "the public scoring cases in ../shared/scoring",
        SHARED.is_dir(),
    )
    return SHARED / "scoring"


@pytest.fixture
def corpus_directory(monkeypatch):
    directory = Path(os.environ.get("DIARLIB_DATA", SHARED / "corpora"))
    require(
        (directory / "LibriSpeech").is_dir(),
        "the corpora, in DIARLIB_DATA or ../shared/corpora",
        SHARED.is_dir(),
    )
    monkeypatch.setenv("DIARLIB_DATA", str(directory.resolve()))
    return directory


@pytest.fixture
def ami_meeting():
    """One of the meetings that the book reports on. The corpus is too large to require in CI."""
    directory = Path(os.environ.get("DIARLIB_DATA", SHARED / "corpora"), "ami-sdm/test")
    require(directory.is_dir(), "python -m data_scripts.download ami-test", required_in_ci=False)
    return next(meeting for meeting in load_corpus(directory) if meeting.name == "IS1009a")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def call_samples():
    """The samples of the embedded call, at 8 kHz."""
    return soundfile.read(diarlib.example("call.wav"), dtype="float32")[0]


@pytest.fixture(scope="session")
def nap_result():
    """The result of method="nap" on the embedded call."""
    return diarlib.diarize(diarlib.example("call.wav"), method="nap")


@pytest.fixture(scope="session")
def reference():
    return diarlib.read(diarlib.example("call.rttm"))
