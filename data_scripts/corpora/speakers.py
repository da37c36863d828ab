"""The read speech of LibriSpeech and speechocean762, by split. No speaker is in two splits."""

import functools
import itertools
from dataclasses import dataclass, replace
from pathlib import Path

import soundfile

from data_scripts.corpora.paths import find_corpus

# Listed explicitly, so that a full download of train-clean-5 gives the same split.
DEVELOPMENT_SPEAKERS = "32 226 332 460 669 1737 2416 3526 3664 3947 4640 5789 6272 6848 7312 8629"
LIBRISPEECH_SUBSETS = {"development": "train-clean-5", "test": "dev-other"}
UTTERANCE_SUFFIXES = ".flac", ".WAV", ".opus"  # as published, or an Opus copy


@dataclass(frozen=True)
class Speaker:
    """One speaker, with their utterances in reading order."""

    name: str
    sex: str
    files: tuple[Path, ...]


def list_speakers(split: str) -> list[Speaker]:
    """Return the LibriSpeech speakers of the "development" or "test" split."""
    lines = find_corpus("LibriSpeech/SPEAKERS.TXT").read_text(encoding="utf-8").splitlines()
    rows = [line.split("|") for line in lines if not line.startswith(";")]
    sexes = {row[0].strip(): row[1].strip() for row in rows}
    return [
        Speaker(directory.name, sexes[directory.name], _list_utterances(directory))
        for directory in sorted(find_corpus(f"LibriSpeech/{LIBRISPEECH_SUBSETS[split]}").iterdir())
        if split == "test" or directory.name in DEVELOPMENT_SPEAKERS.split()
    ]


def list_background_speakers() -> list[Speaker]:
    """Return the training speakers: LibriSpeech's in neither other split, and speechocean762's."""
    directories = sorted(find_corpus("LibriSpeech/train-clean-100").iterdir())
    directories += sorted(find_corpus("speechocean762/WAVE").iterdir())
    return [
        Speaker(directory.name, "", _list_utterances(directory))
        for directory in directories
        if directory.name not in DEVELOPMENT_SPEAKERS.split()
    ]


def list_audio_files(speakers: list[Speaker]) -> list[Path]:
    """Return all the utterances of `speakers`."""
    return [path for speaker in speakers for path in speaker.files]


def split_by_chapter(speakers: list[Speaker]) -> list[Speaker]:
    """Return one entry for each speaker and chapter. A chapter is one recording session."""
    return [
        replace(speaker, files=tuple(files))
        for speaker in speakers
        for _, files in itertools.groupby(speaker.files, key=lambda path: path.parent)
    ]


def sort_chapters_by_duration(speaker: Speaker) -> Speaker:
    """Put the longest chapter first, so that a role spans as few sessions as possible."""
    chapters = [chapter.files for chapter in split_by_chapter([speaker])]
    chapters.sort(key=compute_total_duration, reverse=True)
    return replace(speaker, files=sum(chapters, ()))


@functools.cache
def compute_total_duration(files: tuple[Path, ...]) -> float:
    """Return the total duration of audio files, in seconds."""
    return sum(soundfile.info(path).duration for path in files)


def _list_utterances(directory: Path) -> tuple[Path, ...]:
    return tuple(sorted(path for path in directory.rglob("*") if path.suffix in UTTERANCE_SUFFIXES))
