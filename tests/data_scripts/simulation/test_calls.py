from dataclasses import replace

import numpy as np
import pytest
import soundfile
from joblib import parallel_config
from scipy import signal

from data_scripts import simulate_calls
from data_scripts.corpora.speakers import Speaker
from data_scripts.simulation.audio import apply_random_channel
from data_scripts.simulation.calls import CallConditions, render_side, simulate_call, write_call
from diarlib.evaluation.corpus import load_corpus

SHORT_CALL = CallConditions(seconds=40)
NOISELESS = {"snr_db": (200, 200)}


@pytest.fixture
def make_call(corpus_directory):
    return lambda name="a", **changes: simulate_call(name, "test", replace(SHORT_CALL, **changes))


@pytest.fixture
def noise_speaker(tmp_path, rng):
    """A speaker with three utterances, each 1.75 s of white noise and then silence."""
    files = tuple(tmp_path / f"{index}.flac" for index in range(3))
    for path in files:
        soundfile.write(path, rng.normal(0, 0.1, 16000) * (np.arange(16000) < 14000), 8000)
    return Speaker("noise", "F", files)


def compute_activity(call):
    """Return whether each side is active in each 10 ms frame, shape (2, frames)."""
    names = [speaker.name for speaker in call.speakers]
    activity = np.zeros((2, 100 * SHORT_CALL.seconds), dtype=bool)
    for turn in call.reference:
        activity[names.index(turn.speaker), round(100 * turn.start) : round(100 * turn.end)] = True
    return activity


def compute_level_db(samples):
    return 10 * np.log10(np.mean(samples**2))


def compute_spectral_mismatch_db(call):
    power = signal.welch(call.sides, 8000, nperseg=64)[1][:, 4:26]
    return np.std(10 * np.log10(power[0] / power[1]))


def test_call_is_reproducible(make_call):
    np.testing.assert_array_equal(make_call().sides, make_call().sides)


def test_seed_changes_call(make_call):
    assert make_call().reference != make_call(seed=1).reference


def test_written_call_loads_with_reference_and_uem(make_call, tmp_path):
    write_call(call := make_call(), tmp_path)
    [recording] = load_corpus(tmp_path)
    assert recording.reference == call.reference
    assert recording.uem == [(0, 40)]


def test_cli_writes_stereo_sides_that_sum_to_call(corpus_directory, tmp_path, monkeypatch):
    options = ["--calls", "1", "--seconds", "20", "--sides"]
    monkeypatch.setattr("sys.argv", ["simulate_calls", "test", str(tmp_path), *options])
    with parallel_config("sequential"):
        simulate_calls.main()
    sides, _ = soundfile.read(tmp_path / "sides/test-20s-000.sides.flac")
    summed, _ = soundfile.read(tmp_path / "test-20s-000.wav")
    np.testing.assert_allclose(sides.sum(axis=1), summed, atol=1e-4)


@pytest.mark.parametrize("name", "abc")
def test_side_is_active_only_in_its_turns(make_call, name):
    call = make_call(name, snr_db=(90, 90), one_chapter=True)
    for frames, is_active in zip(
        call.sides.reshape(2, -1, 80), compute_activity(call), strict=True
    ):
        with_filter_decay = is_active | np.roll(is_active, 1)
        assert compute_level_db(frames[~with_filter_decay]) < -90
        assert -31 < compute_level_db(frames[is_active]) < -23


@pytest.mark.parametrize("name", "abc")
def test_speakers_have_same_sex(make_call, name):
    first, second = make_call(name).speakers
    assert first.sex == second.sex


def test_one_chapter_restricts_each_side_to_one_chapter(make_call):
    for speaker in make_call(one_chapter=True).speakers:
        assert len({path.parent for path in speaker.files}) == 1


def test_snr_sets_noise_level(make_call):
    noise = make_call(snr_db=(20, 20)).samples - make_call(**NOISELESS).samples
    assert compute_level_db(noise) == pytest.approx(-46, abs=0.1)


def test_call_is_band_limited(make_call):
    frequencies, power = signal.welch(make_call(**NOISELESS).samples, 8000)
    assert power[(frequencies < 130) | (frequencies > 3800)].sum() < 1e-3 * power.sum()


@pytest.mark.parametrize(("codec", "min_snr_db", "max_snr_db"), [("ulaw", 30, 42), ("gsm", 5, 20)])
def test_codec_adds_expected_distortion(make_call, codec, min_snr_db, max_snr_db):
    clean = make_call(**NOISELESS).samples
    distortion = make_call(**NOISELESS, codec=codec).samples - clean
    assert min_snr_db < compute_level_db(clean) - compute_level_db(distortion) < max_snr_db


@pytest.mark.parametrize("overlap", [True, False])
def test_overlap_option_controls_overlapped_speech(make_call, overlap):
    assert compute_activity(make_call(overlap=overlap)).all(axis=0).any() == overlap


def test_share_sets_minor_side_fraction(make_call):
    frame_counts = compute_activity(make_call(share=0.1)).sum(axis=1)
    assert 0.07 < frame_counts.min() / frame_counts.sum() < 0.2


def test_equalise_matches_long_term_spectra(make_call):
    assert compute_spectral_mismatch_db(make_call()) > 2
    assert compute_spectral_mismatch_db(make_call(equalise=True, snr_db=(60, 60))) < 0.5


def test_render_side_repeats_no_speech(noise_speaker, rng):
    side, _ = render_side(noise_speaker, [range(200), range(300, 600)], SHORT_CALL, rng)
    autocorrelation = signal.correlate(side, side)[len(side) + 80 :]
    assert autocorrelation.max() < 0.05 * side @ side


def test_render_side_returns_none_for_insufficient_speech(noise_speaker, rng):
    assert render_side(noise_speaker, [range(600)], SHORT_CALL, rng) is None


def test_random_channel_filters_without_delay(rng):
    samples = rng.normal(size=8000)
    filtered = apply_random_channel(samples, rng)
    assert signal.correlate(filtered, samples, "same").argmax() == 4000
    assert np.corrcoef(samples, filtered)[0, 1] < 0.99
