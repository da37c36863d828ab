"""The manifest's stored format, and output directories that diarlib 0.4.0 wrote."""

import json
import os
import shutil
from pathlib import Path

import pytest

import diarlib

# 0.4.0's RTTM and CSV of /tmp/recordings/a/x.wav and b/x.wav, as `old_directory` writes them.
OLD_DIRECTORY = Path(__file__).parents[1] / "data/v0.4.0/output_directory"
MANIFEST = Path("out/.diarlib-ledger")


@pytest.fixture
def old_directory(write_audio, tmp_path):
    """Copy 0.4.0's output directory to `out`, with its recordings in the working directory."""
    write_audio("a/x.wav", "b/x.wav")
    for path in "a/x.wav", "b/x.wav":
        os.utime(path, (0, 0))
    shutil.copytree(OLD_DIRECTORY, "out")
    MANIFEST.write_text(MANIFEST.read_text().replace("/tmp/recordings", str(tmp_path.resolve())))


def test_old_manifest_determines_recording_id(old_directory, list_outputs):
    before = list_outputs()
    assert diarlib.diarize_all("a", "out", speakers=1, overwrite=True).done == ["a/x.wav"]
    assert list_outputs().keys() == before.keys()
    assert diarlib.read("out/a_x.rttm") == diarlib.diarize("a/x.wav", 1, recording="a_x")


def test_old_rows_protect_outputs_after_new_rows_are_appended(old_directory, write_audio):
    diarlib.diarize_all("a", "out", speakers=1, overwrite=True)
    write_audio("a_x.wav", "b_x.wav", seconds=12)
    batch = diarlib.diarize_all(["a_x.wav", "b_x.wav"], "out", formats="csv", overwrite=True)
    for name in "ab":
        assert f"result of {Path(name, 'x.wav').resolve()}" in batch.failed[f"{name}_x.wav"]


def test_old_fingerprint_identifies_moved_recording(old_directory):
    Path("a/x.wav").rename("a_x.wav")
    assert diarlib.diarize_all("a_x.wav", "out", speakers=1, overwrite=True).done == ["a_x.wav"]


def test_rerun_skips_after_append_to_old_manifest(old_directory):
    diarlib.diarize_all(["a", "b"], "out", overwrite=True)
    assert diarlib.diarize_all(["a", "b"], "out").skipped == ["a/x.wav", "b/x.wav"]


def test_row_has_version_and_named_fields(write_audio):
    write_audio("x.wav")
    diarlib.diarize_all("x.wav", "out")
    row = json.loads(MANIFEST.read_text())
    assert row.pop("diarlib_format") == 2
    assert row.keys() == {"name", "content_digest", "source", "fingerprint", "request_digest"}


def test_later_format_is_rejected(old_directory):
    MANIFEST.write_text(content := MANIFEST.read_text() + '\n{"diarlib_format": 3}')
    with pytest.raises(diarlib.DiarlibError, match=r"\.diarlib-ledger: has manifest format 3"):
        diarlib.diarize_all("a", "out", overwrite=True)
    assert MANIFEST.read_text() == content


@pytest.mark.parametrize(
    "row", [b'["truncated', b'{"diarlib_format": 2, "na', b"\xff\0", b"[[], 1]"]
)
def test_corrupt_row_does_not_affect_others(write_audio, row):
    write_audio("a.wav", "b.wav")
    diarlib.diarize_all("a.wav", "out")
    MANIFEST.write_bytes(MANIFEST.read_bytes() + b"\n" + row)
    diarlib.diarize_all("b.wav", "out")
    assert diarlib.diarize_all(".", "out").skipped == ["a.wav", "b.wav"]
