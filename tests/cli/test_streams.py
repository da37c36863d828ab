"""Standard output that is truncated, full or closed."""

import os
import resource
import subprocess
from pathlib import Path

import pytest

import diarlib

CALL = diarlib.example("lopsided.wav")
REFERENCE = diarlib.example("lopsided.rttm")
COMMANDS = {
    "rttm": ["diarize", CALL],
    "json": ["diarize", CALL, "--format", "json"],
    "score": ["score", "--ref", REFERENCE, "--hyp", REFERENCE],
    "demo": ["demo"],
    "help": ["diarize", "--help"],
    "version": ["--version"],
}


@pytest.fixture
def run_redirected(run_subprocess):
    def run_redirected(command, stdout, unbuffered="", stderr=subprocess.PIPE, **options):
        options |= {"env": os.environ | {"PYTHONUNBUFFERED": unbuffered}, "capture_output": False}
        return run_subprocess(*COMMANDS[command], stdout=stdout, stderr=stderr, **options)

    return run_redirected


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))


@pytest.mark.parametrize(
    ("command", "unbuffered"),
    [*((command, "1") for command in COMMANDS), ("rttm", ""), ("help", "")],
)
def test_truncated_stdout_fails(run_redirected, tmp_path, command, unbuffered):
    with (tmp_path / "stdout").open("wb") as stdout:
        process = run_redirected(command, stdout, unbuffered, preexec_fn=limit_file_size)
    assert process.returncode == 1
    assert process.stderr == "diarlib: stdout: File too large\n"


def test_truncated_stdout_and_stderr_fail(run_redirected, tmp_path):
    with (tmp_path / "stdout").open("wb") as stdout:
        process = run_redirected("score", stdout, stderr=stdout, preexec_fn=limit_file_size)
    assert process.returncode == 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_device_fails(run_redirected):
    with Path("/dev/full").open("wb") as stdout:
        process = run_redirected("score", stdout)
    assert process.returncode == 1
    assert process.stderr == "diarlib: stdout: No space left on device\n"


def test_closed_stdout_fails(run_redirected):
    process = run_redirected("score", None, preexec_fn=lambda: os.close(1))
    assert process.returncode == 1
    assert process.stderr == "diarlib: stdout: is closed\n"


@pytest.mark.parametrize("command", ["rttm", "help"])
def test_closed_pipe_is_silent(run_redirected, command):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    process = run_redirected(command, write_descriptor)
    os.close(write_descriptor)
    assert process.returncode == 1
    assert process.stderr == ""
