"""Batches on worker processes and Dask clusters, and their interruption."""

import contextlib
import dataclasses
import os
import pty
import signal
import subprocess
import sys
import termios
import threading
import time
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import diarlib

COMMAND = sys.executable, "-m", "diarlib", "diarize"
RECORDING_COUNT = 40


@pytest.fixture
def long_batch(write_audio):
    """Write enough audio in `in` for a batch to be interrupted part-way."""
    write_audio(*(f"in/{index:02}.wav" for index in range(RECORDING_COUNT)), seconds=80)


@contextlib.contextmanager
def start_cluster(worker_count):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=worker_count, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def client():
    with start_cluster(2) as client:
        yield client


def wait_for_outputs(count, timeout=60):
    deadline = time.monotonic() + timeout
    while len(list(Path("out").glob("*.rttm"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.005)


def call_after_outputs(count, function):
    """Call `function` from another thread as soon as `count` outputs exist."""
    thread = threading.Thread(target=lambda: (wait_for_outputs(count), function()))
    thread.start()
    return thread


def assert_batch_complete():
    outputs = sorted(Path("out").glob("[!.]*"))
    assert [path.name for path in outputs] == [f"{i:02}.rttm" for i in range(RECORDING_COUNT)]
    for path in outputs[::8]:
        assert diarlib.read(path) == diarlib.diarize(f"in/{path.stem}.wav")


def test_parallel_stdout_keeps_input_order(run_cli, run_subprocess, write_audio):
    write_audio("b.wav", seconds=100)
    write_audio("a.wav", seconds=2)
    process = run_subprocess("diarize", "b.wav", "a.wav", "--jobs", 2)
    assert process.stderr == ""
    assert process.stdout == run_cli("diarize", "b.wav", "a.wav")[1]


def test_terminal_shows_progress_bar(run_subprocess, write_audio):
    write_audio("a.wav", "b.wav")
    controller, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    process = run_subprocess(
        "diarize", ".", capture_output=False, stdout=subprocess.PIPE, stderr=terminal
    )
    assert b"2/2" in os.read(controller, 9999)
    assert {line.split()[0] for line in process.stdout.splitlines()} == {"SPEAKER"}


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_rerun_completes_interrupted_batch(run_cli, long_batch, list_outputs, signal_number, jobs):
    process = subprocess.Popen(
        [*COMMAND, "in", "-o", "out", "--jobs", jobs],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for_outputs(3)
    os.killpg(process.pid, signal_number)
    _, stderr = process.communicate()
    if signal_number == signal.SIGINT:
        assert process.returncode == 130
        assert stderr == b""
    before = list_outputs()
    notice = f"{len(before)} of {RECORDING_COUNT} were done already"
    assert run_cli("diarize", "in", "-o", "out") == (0, "", [notice])
    assert before.items() < list_outputs().items()
    assert_batch_complete()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_workers_exit_with_parent(long_batch, signal_number):
    process = subprocess.Popen([*COMMAND, "in", "-o", "out", "--jobs", "2"], stderr=subprocess.PIPE)
    wait_for_outputs(3)
    process.send_signal(signal_number)
    _, stderr = process.communicate(timeout=25)  # a surviving worker would hold the pipe open
    if signal_number == signal.SIGTERM:
        assert process.returncode == 143
        assert stderr == b""


@pytest.fixture
def crashing_pipeline(write_audio):
    """Write 0.wav to 5.wav, and return a pipeline that kills its process on 1.wav."""

    def crash_on_long_recording(embeddings):
        if len(embeddings.vectors) > 300:
            os._exit(9)
        return np.arange(len(embeddings.vectors)) % 2

    write_audio(*(f"{index}.wav" for index in range(6)))
    write_audio("1.wav", seconds=100)
    return dataclasses.replace(diarlib.get_pipeline("nap"), cluster=crash_on_long_recording)


def test_worker_crash_fails_only_its_recording(crashing_pipeline):
    batch = diarlib.diarize_all(".", "out", method=crashing_pipeline, jobs=2)
    assert batch.failed["1.wav"].startswith("1.wav: its process died")
    assert len(batch.done) == 5


def test_stdout_keeps_input_order_after_worker_crash(run_cli, crashing_pipeline, monkeypatch):
    monkeypatch.setitem(diarlib.METHODS, "crashing", crashing_pipeline)
    _, stdout, _ = run_cli("diarize", ".", "--method", "crashing", "--jobs", 2)
    ids = [line.split()[1] for line in stdout.splitlines()]
    assert list(dict.fromkeys(ids)) == ["0", "2", "3", "4", "5"]


def test_cluster_option_runs_jobs_on_workers(client, run_cli, run_subprocess, write_audio):
    def count_executed_tasks():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    write_audio("a.wav", "b.wav")
    before = count_executed_tasks()
    process = run_subprocess("diarize", ".", "--cluster", client.scheduler.address)
    assert process.stderr == ""
    assert process.stdout == run_cli("diarize", ".")[1]
    assert count_executed_tasks() == before + 2


def test_custom_pipeline_runs_on_cluster(client, write_audio):
    def split_at_fraction(embeddings, alpha: float = 0.5):
        row_count = len(embeddings.vectors)
        return (np.arange(row_count) >= alpha * row_count).astype(int)

    write_audio("x.wav", seconds=30)
    pipeline = dataclasses.replace(diarlib.get_pipeline("nap"), cluster=split_at_fraction)
    with joblib.parallel_config(backend="dask"):
        diarlib.diarize_all("x.wav", "out", method=pipeline, alpha=0.1)
    assert diarlib.read("out/x.rttm") == diarlib.diarize("x.wav", method=pipeline, alpha=0.1)


def test_reader_notice_from_cluster_is_logged_once(client, write_audio, caplog):
    write_audio("x.wav")
    cues = "1\n00:00:01,000 --> 00:00:02,000\nHello\n\n2\n00:00:05,000 --> 00:00:04,000\nReversed\n"
    Path("x.srt").write_text(cues)
    with joblib.parallel_config(backend="dask"):
        assert diarlib.diarize_all("x.wav", "out", formats="srt", transcript=".").done
    assert len([message for message in caplog.messages if "x.srt" in message]) == 1


def test_cluster_recovers_from_killed_worker(client, long_batch, list_outputs):
    pid, output_counts = next(iter(client.run(os.getpid).values())), []

    def kill_worker():
        os.kill(pid, signal.SIGKILL)
        output_counts.append(len(list_outputs()))

    thread = call_after_outputs(5, kill_worker)
    with joblib.parallel_config(backend="dask"):
        assert diarlib.diarize_all("in", "out").failed == {}
    thread.join()
    client.wait_for_workers(2)
    assert output_counts[0] < RECORDING_COUNT - 10
    assert_batch_complete()


def test_cluster_without_workers_is_reported(write_audio):
    write_audio("x.wav")
    with (
        start_cluster(0),
        joblib.parallel_config(backend="dask", wait_for_workers_timeout=0.2),
        pytest.raises(diarlib.DiarlibError, match="has no workers"),
    ):
        diarlib.diarize_all("x.wav", "out")


@pytest.fixture
def dask_processes():
    """Start a scheduler and a worker that nothing restarts. Yield a client, and both processes."""

    def start_dask(*arguments):
        options = "--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", "dask.json"
        return subprocess.Popen([sys.executable, "-m", "dask", *arguments, *options])

    scheduler = start_dask("scheduler", "--port=0", "--dashboard-address=127.0.0.1:0")
    worker = start_dask("worker", "--nthreads=2", "--no-nanny")
    try:
        with Client(scheduler_file="dask.json", timeout=60) as client:
            client.wait_for_workers(1, timeout=60)
            yield client, scheduler, worker
    finally:
        for process in scheduler, worker:
            process.kill()
            process.wait()


def test_loss_of_all_workers_is_reported(long_batch, dask_processes):
    _, _, worker = dask_processes
    call_after_outputs(3, worker.kill)
    with (
        joblib.parallel_config(backend="dask", wait_for_workers_timeout=0.5),
        pytest.raises(diarlib.DiarlibError, match="has no workers"),
    ):
        diarlib.diarize_all("in", "out")


def test_loss_of_scheduler_is_reported_and_keeps_outputs(
    long_batch, dask_processes, run_subprocess, list_outputs
):
    client, scheduler, _ = dask_processes
    address = client.scheduler.address
    client.close()
    call_after_outputs(3, scheduler.kill)
    process = run_subprocess("diarize", "in", "-o", "out", "--cluster", address)
    [message] = process.stderr.splitlines()
    assert process.returncode == 1
    assert "the workers failed" in message
    before = list_outputs()
    assert len(diarlib.diarize_all("in", "out").skipped) == len(before)
    assert_batch_complete()
