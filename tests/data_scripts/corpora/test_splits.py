from data_scripts.corpora.speakers import list_background_speakers, list_speakers
from data_scripts.corpora.turn_timing import load_call_timings, load_meeting_timings


def test_speaker_splits_are_disjoint(corpus_directory):
    splits = [list_background_speakers(), list_speakers("development"), list_speakers("test")]
    assert [len(split) for split in splits] == [473, 16, 33]
    assert len({speaker.name for split in splits for speaker in split}) == 473 + 16 + 33


def test_call_timing_splits_are_disjoint(corpus_directory):
    timings = load_call_timings("development") + load_call_timings("test")
    assert len(timings) == len({turns[0].recording for turns in timings}) == 57


def test_meeting_timing_splits_are_disjoint(corpus_directory):
    splits = "background", "development", "test"
    names = [turns[0].recording for split in splits for turns in load_meeting_timings(split)]
    assert len(names) == len(set(names)) == 170
