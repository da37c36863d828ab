"""An output directory, and its manifest of which recording and request produced each file.

The manifest is append-only, with one JSON row for each output. A row is appended before its output
is written, and holds a digest of the content. A run can therefore be killed at any moment, and an
output that was edited matches no row. A row is an object that states its format version, or an
array in format 1 (diarlib 0.4.0). One file may hold both.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from diarlib.errors import DiarlibError
from diarlib.io.files import convert_os_errors, write_text
from diarlib.io.outputs import InputFiles, protect_reference, read_existing

MANIFEST_NAME = ".diarlib-ledger"
FORMAT_VERSION = 2
FINGERPRINT_SAMPLE_BYTES = 16384  # part of the format: stored fingerprints depend on it


@dataclass(frozen=True)
class Provenance:
    """The recording and the request that produced an output."""

    source: str  # the recording's real path
    fingerprint: str  # of the recording's files: unchanged by a move
    request_digest: str  # of everything else that determines the output; empty if unknown

    def has_same_recording(self, current: "Provenance") -> bool:
        """Return whether `current` has this recording, at the same path or moved from it."""
        was_moved = self.fingerprint == current.fingerprint and not Path(self.source).exists()
        return self.source == current.source or was_moved


@dataclass(frozen=True)
class OutputFile:
    """A file to write. An unusable directory fails here, before any recording is decoded."""

    path: Path
    format: str
    provenance: Provenance
    audio_paths: Sequence[Path]  # a file beside one of these may be its reference

    def __post_init__(self) -> None:
        if not self.path.parent.is_dir():
            raise DiarlibError(f"{self.path.parent}: no such directory")
        if not os.access(self.path.parent, os.W_OK):
            raise DiarlibError(f"{self.path.parent}: directory is not writable")


def compute_digest(content: bytes) -> str:
    """Return the first 128 bits of the SHA-256 of `content`, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()[:32]


def compute_file_fingerprint(path: Path) -> str:
    """Return the size, modification time and a digest of the middle, or "" if unreadable.

    Size and time are not enough: recordings of equal duration from one archive share both.
    """
    with contextlib.suppress(OSError), path.open("rb") as file:
        status = path.stat()
        file.seek(status.st_size // 2)
        sample_digest = compute_digest(file.read(FINGERPRINT_SAMPLE_BYTES))
        return f"{status.st_size} {status.st_mtime_ns} {sample_digest}"
    return ""


class Manifest:
    """The manifest of one directory, as it was when it was loaded."""

    def __init__(self, directory: Path) -> None:
        self.path = directory / MANIFEST_NAME
        self._provenances: dict[tuple[str, str], Provenance] = {}  # by name and content digest
        self._latest_outputs: dict[str, Path] = {}  # by source
        for line in (read_existing(self.path) or b"").splitlines():
            with contextlib.suppress(json.JSONDecodeError, UnicodeError):  # a truncated row
                self._load_row(json.loads(line))

    def _load_row(self, row: object) -> None:
        match row:
            case {"diarlib_format": version} if version != FORMAT_VERSION:
                raise DiarlibError(
                    f"{self.path}: has manifest format {version!r}, expected {FORMAT_VERSION} or "
                    "earlier. Upgrade diarlib, or write elsewhere"
                )
            case [str(name), str(content), str(source), str(fingerprint), str(request)] | {
                "name": str(name),
                "content_digest": str(content),
                "source": str(source),
                "fingerprint": str(fingerprint),
                "request_digest": str(request),
            }:
                self._provenances[name, content] = Provenance(source, fingerprint, request)
                self._latest_outputs[source] = self.path.parent / name

    def append(self, files: Sequence[OutputFile], texts: Mapping[str, str]) -> None:
        """Append a row for each file. A row starts with a newline, to end a truncated one."""
        rows = (
            {
                "diarlib_format": FORMAT_VERSION,
                "name": file.path.name,
                "content_digest": compute_digest(texts[file.format].encode()),
                "source": file.provenance.source,
                "fingerprint": file.provenance.fingerprint,
                "request_digest": file.provenance.request_digest,
            }
            for file in files
        )
        with convert_os_errors(self.path), self.path.open("a", encoding="ascii") as stream:
            stream.write("".join(f"\n{json.dumps(row)}" for row in rows))

    def get_provenance(self, path: Path) -> Provenance | None:
        """Return the provenance of `path`, or None if it is missing, edited or not an output."""
        with contextlib.suppress(DiarlibError):  # unreadable: an attempt to replace it reports that
            if (content := read_existing(path)) is not None:
                return self._provenances.get((path.name, compute_digest(content)))
        return None

    def get_recording_id(self, source: str) -> str | None:
        """Return the id of the latest output of the recording `source`, if that output exists."""
        path = self._latest_outputs.get(source)
        return path.stem if path and path.exists() else None

    def is_up_to_date(self, file: OutputFile) -> bool:
        """Return whether `file` exists, and came from the same recording and request."""
        stored, expected = self.get_provenance(file.path), file.provenance
        return (
            stored is not None
            and stored.has_same_recording(expected)
            and stored.fingerprint == expected.fingerprint
            and stored.request_digest == expected.request_digest != ""
        )


@dataclass(frozen=True)
class OutputWriter:
    """Writes output files, and refuses to replace those that must be kept."""

    inputs: InputFiles
    overwrite: bool
    manifest: Manifest | None = None  # of the output directory. Outputs are recorded only if given

    def save_files(self, files: Sequence[OutputFile], texts: Mapping[str, str]) -> None:
        """Write each file's text, by format, or none if one of the files may not be replaced."""
        changed = [
            file for file in files if read_existing(file.path) != texts[file.format].encode()
        ]
        for file in changed:
            self.check_replaceable(file)
        if self.manifest:
            self.manifest.append(files, texts)
        for file in changed:
            write_text(texts[file.format], file.path)

    def check_replaceable(self, file: OutputFile) -> None:
        """Raise `DiarlibError` if `file` exists, unless replacing it is safe and requested."""
        if read_existing(path := file.path) is None:
            return
        self.inputs.protect(path)
        if (stored := (self.manifest or Manifest(path.parent)).get_provenance(path)) is None:
            protect_reference(path, file.audio_paths, "delete it")
        elif not stored.has_same_recording(file.provenance):
            raise DiarlibError(f"{path}: holds the result of {stored.source}. Write elsewhere")
        if not self.overwrite:
            raise DiarlibError(f"{path}: exists already. Write elsewhere, or add --overwrite")
