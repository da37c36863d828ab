import base64
import io
import re

import numpy as np
import pytest
import soundfile

from diarlib import DiarlibError
from diarlib.display import player, players


def decode_player(output):
    """Return the embedded samples, and their duration in seconds."""
    content = base64.b64decode(re.search('base64,(.*?)"', output.html)[1])
    samples, sample_rate = soundfile.read(io.BytesIO(content))
    return samples, len(samples) / sample_rate


def test_player_concatenates_selected_regions(call_samples):
    _, duration = decode_player(player(call_samples[:80000], rate=8000, only=[(1, 2), (4, 6)]))
    assert duration == pytest.approx(3, abs=0.15)


def test_player_accepts_empty_selection(call_samples):
    assert "<audio" in player(call_samples[:8000], rate=8000, only=[]).html


def test_player_keeps_signal_of_antiphase_channels(call_samples):
    channels = np.stack([call_samples[:48000], -call_samples[:48000]])
    samples, _ = decode_player(player(channels, rate=8000))
    assert samples.std() > 0.05


def test_player_states_that_long_audio_is_truncated(call_samples, monkeypatch):
    monkeypatch.setattr(players, "MAX_PLAYER_SECONDS", 60)
    output = player(call_samples, rate=8000)
    assert "minutes only" in output.html
    assert decode_player(output)[1] < 65


def test_player_escapes_label(call_samples):
    html = player(call_samples[:800], rate=8000, label='"><script>').html
    assert "<script>" not in html
    assert "&lt;script&gt;" in html


@pytest.mark.parametrize("options", [{"label": 1}, {"only": 1}, {"rate": "8000"}], ids=str)
def test_player_rejects_wrong_type(call_samples, options):
    with pytest.raises(DiarlibError):
        player(call_samples[:800], **{"rate": 8000} | options)
