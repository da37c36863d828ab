from pathlib import Path

import pytest
import soundfile


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write_audio(call_samples):
    """Write a different excerpt of the embedded call to each path."""

    def write_audio(*paths, seconds=10):
        for index, path in enumerate(paths):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, call_samples[8000 * index :][: 8000 * seconds], 8000)

    return write_audio


@pytest.fixture
def list_outputs():
    """Map the name of each non-hidden file in `out` to its modification time."""
    return lambda: {path.name: path.stat().st_mtime_ns for path in Path("out").glob("[!.]*")}
