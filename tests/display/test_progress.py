import contextlib
import os
import select
import termios
from dataclasses import replace

import pytest

import diarlib
from diarlib.display import progress

TIMEOUT_SECONDS = 30


@pytest.fixture
def terminal():
    """A pseudo-terminal: the descriptor to read from, and the stream to write to."""
    descriptor, stream_descriptor = os.openpty()
    termios.tcsetwinsize(stream_descriptor, (24, 100))
    with os.fdopen(stream_descriptor, "w", encoding="utf-8") as stream:
        yield descriptor, stream
    os.close(descriptor)


def read_until(descriptor, text):
    """Return the terminal's output up to the read that holds `text`."""
    output = b""
    while text.encode() not in output:
        assert select.select([descriptor], [], [], TIMEOUT_SECONDS)[0], f"no {text!r} in {output}"
        output += os.read(descriptor, 4096)
    return output.decode(errors="replace")


def test_terminal_shows_running_stage_after_delay(terminal):
    (descriptor, stream), pipeline, outputs = terminal, diarlib.get_pipeline(), []

    def cluster_after_refresh(embeddings):
        outputs.append(read_until(descriptor, "%"))
        if "cluster" not in outputs[0]:
            outputs.append(read_until(descriptor, "cluster"))
        return pipeline.cluster(embeddings)

    method = replace(pipeline, cluster=cluster_after_refresh)
    with contextlib.redirect_stderr(stream):
        result = diarlib.diarize(diarlib.example(), method=method, progress=True)
    assert "cluster, stage 4 of 5; audio read 100%" in outputs[-1]
    assert result == diarlib.diarize(diarlib.example())


def test_terminal_shows_nothing_before_delay(terminal, monkeypatch):
    descriptor, stream = terminal
    monkeypatch.setattr(progress, "DELAY", 3600)
    with contextlib.redirect_stderr(stream):
        diarlib.diarize(diarlib.example(), progress=True)
    print("end", end="", file=stream, flush=True)
    assert read_until(descriptor, "end") == "end"


def test_redirected_stderr_shows_nothing(capfd, monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 0)
    diarlib.diarize(diarlib.example(), progress=True)
    assert capfd.readouterr().err == ""
