"""Download corpora, verify every file, and install each corpus atomically.

Only verified files enter the download directory. They stay there until the corpora that need them
are installed, so an interrupted run resumes, and a file that two corpora share is fetched once.
"""

import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import pooch
import soundfile
from tqdm import tqdm

from data_scripts.corpora.sources import Corpus, RemoteFile
from diarlib.errors import DiarlibError
from diarlib.io.rttm import read_rttm

DOWNLOAD_DIRECTORY = ".downloads"  # in the data directory
RETRY_COUNT = 5  # after any failure, HTTP 429 included; pooch waits 1, 2, ... seconds in between
PROGRESS_BAR_MIN_BYTES = 1e7
DOWNLOAD_CHUNK_BYTES = 2**16
DECODE_CHUNK_SAMPLES = 2**20


def install_corpora(
    corpora: Mapping[str, Corpus], data_directory: Path, *, dry_run: bool = False
) -> list[str]:
    """Print each corpus's size and status, and install those that are missing or corrupt.

    Returns:
        One error message for each corpus that failed.
    """
    pending: dict[str, list[RemoteFile]] = {}
    for name, corpus in corpora.items():
        if not (data_directory / corpus.directory).exists():
            status, pending[name] = "missing", corpus.files
        elif corrupt_files := _find_corrupt_files(corpus, data_directory):
            status, pending[name] = "corrupt", corrupt_files
        else:
            status = "present"
        print(f"{name:32} {count_megabytes(corpus.files):5.0f} MB  {status}")
    total = count_megabytes(file for files in pending.values() for file in files)
    print(f"{total:.0f} MB to download into {data_directory}", flush=True)
    if dry_run:
        return []

    errors, download_directory = [], data_directory / DOWNLOAD_DIRECTORY
    for name, files in list(pending.items()):
        try:
            for file in tqdm(files, name, unit="file", disable=len(files) == 1):
                _download_file(file, download_directory)
            _install_files(corpora[name], files, download_directory, data_directory)
        except (ValueError, OSError, soundfile.SoundFileError) as error:
            errors.append(f"{name}: {error}")
        else:
            del pending[name]
            for file in set(files).difference(*pending.values()):
                (download_directory / file.path).unlink()
    return errors


def count_megabytes(files: Iterable[RemoteFile]) -> float:
    """Return the total size of the distinct files."""
    return sum(file.byte_count for file in set(files)) / 1e6


def _find_corrupt_files(corpus: Corpus, data_directory: Path) -> list[RemoteFile]:
    """Return the files that were installed unchanged, have no checksum and do not decode."""
    corrupt_files = []
    for file in [] if corpus.prepare else corpus.files:
        if not file.checksum and (data_directory / file.path).exists():
            try:
                _verify_by_decoding(file, data_directory / file.path)
            except DiarlibError:
                corrupt_files.append(file)
    return corrupt_files


def _verify_by_decoding(file: RemoteFile, path: Path) -> None:
    """Raise DiarlibError unless all of `path` decodes, to the expected length."""
    is_rttm = file.path.endswith(".rttm")
    try:
        if is_rttm:
            length = len(read_rttm(path))
        else:
            length = sum(map(len, soundfile.blocks(path, DECODE_CHUNK_SAMPLES, dtype="int16")))
    except (DiarlibError, soundfile.SoundFileError):
        length = 0
    if not length:
        kind, byte_count = "RTTM" if is_rttm else "audio", path.stat().st_size
        raise DiarlibError(f"expected {kind}, got {byte_count} bytes that do not decode")
    if file.sample_count not in (None, length):
        raise DiarlibError(f"expected {file.sample_count} samples, got {length}")


def _download_file(file: RemoteFile, download_directory: Path) -> None:
    """Download `file`, unless it is there. pooch keeps it only if it passes verification."""
    download = pooch.HTTPDownloader(file.byte_count > PROGRESS_BAR_MIN_BYTES, DOWNLOAD_CHUNK_BYTES)

    def download_and_verify(url: str, temporary_path: str, fetcher: pooch.Pooch) -> None:
        download(url, temporary_path, fetcher)
        if not file.checksum:
            _verify_by_decoding(file, Path(temporary_path))

    registry, urls = {file.path: file.checksum}, {file.path: file.url}
    fetcher = pooch.Pooch(download_directory, "", registry, urls, retry_if_failed=RETRY_COUNT)
    try:
        fetcher.fetch(file.path, downloader=download_and_verify)
    except (OSError, ValueError) as error:
        raise DiarlibError(f"{file.url}: {str(error).splitlines()[0]}") from None


def _install_files(
    corpus: Corpus, files: list[RemoteFile], download_directory: Path, data_directory: Path
) -> None:
    """Build the corpus in a staging directory, and then move it to `data_directory`."""
    with tempfile.TemporaryDirectory(dir=download_directory) as staging_directory:
        staged = Path(staging_directory, corpus.directory)
        destination = data_directory / corpus.directory
        staged.mkdir(parents=True)
        if corpus.prepare:
            corpus.prepare(download_directory, staged)
        else:
            for file in files:
                Path(staging_directory, file.path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(download_directory / file.path, Path(staging_directory, file.path))
        if destination.exists():  # `files` replace the corrupt ones
            for file in files:
                Path(staging_directory, file.path).replace(data_directory / file.path)
            return
        destination.parent.mkdir(parents=True, exist_ok=True)
        # The corpus moves last, after siblings such as LibriSpeech's SPEAKERS.TXT.
        for sibling in sorted(set(staged.parent.iterdir()) - {staged}):
            if not destination.with_name(sibling.name).exists():
                sibling.rename(destination.with_name(sibling.name))
        staged.rename(destination)
