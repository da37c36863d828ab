import numpy as np
import pytest
import soundfile

import diarlib
from data_scripts.simulation.examples import EXAMPLE_CALLS, assemble_call, assemble_meeting


@pytest.mark.parametrize("name", EXAMPLE_CALLS)
def test_assemble_call_reproduces_embedded_call(prompt_directory, name):
    samples, turns = assemble_call(name, prompt_directory)
    embedded_samples, _ = soundfile.read(diarlib.example(f"{name}.wav"))
    np.testing.assert_allclose(embedded_samples, samples, atol=0.02)
    assert diarlib.read(diarlib.example(f"{name}.rttm")) == diarlib.Diarization(turns)


def test_assemble_meeting_reproduces_embedded_meeting(prompt_directory):
    meeting = assemble_meeting(prompt_directory)
    embedded_samples, _ = soundfile.read(diarlib.example("meeting.ogg"))
    assert diarlib.read(diarlib.example("meeting.rttm")) == meeting.reference
    assert np.corrcoef(embedded_samples.T.ravel(), meeting.samples.ravel())[0, 1] > 0.95


def test_embedded_recordings_are_under_5_mb():
    paths = diarlib.example().parent.iterdir()
    assert sum(path.stat().st_size for path in paths if path.suffix != ".npz") < 5e6
