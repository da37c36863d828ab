"""Describe a corpus: its remote files, and the function that converts them to its local layout."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

GITHUB_URL = "https://raw.githubusercontent.com/"


@dataclass(frozen=True)
class RemoteFile:
    """One download, which is stored at `path` in the download directory.

    A file with no `checksum` must decode, as RTTM or as audio. Audio must also have
    `sample_count` samples per channel, if that is given. `byte_count` may be approximate.
    """

    url: str
    path: str
    byte_count: float
    checksum: str | None = None
    sample_count: int | None = None


@dataclass(frozen=True)
class Corpus:
    """A corpus, which is installed if `directory` exists in the data directory.

    `prepare(download_directory, output_directory)` fills the directory that becomes `directory`.
    If it is None, each file is installed unchanged, at its `path`.
    """

    directory: str
    files: list[RemoteFile]
    prepare: Callable[[Path, Path], None] | None = None


def read_manifest(name: str) -> list[dict[str, str]]:
    """Return the rows of `manifests/NAME.csv`."""
    path = Path(__file__).with_name("manifests") / f"{name}.csv"
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def list_repository_files(manifest: str, base_url: str, directory: str) -> list[RemoteFile]:
    """Return the files of a repository that is copied unchanged to `directory`."""
    return [
        RemoteFile(
            base_url + row["path"], f"{directory}/{row['path']}", int(row["bytes"]), row["sha256"]
        )
        for row in read_manifest(manifest)
    ]
