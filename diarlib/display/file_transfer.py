"""File upload to a notebook and download from it, through the browser."""

import io
from collections.abc import Mapping
from html import escape
from pathlib import Path

import ipywidgets

from diarlib.annotation import normalize_id
from diarlib.display.markup import CellOutput, build_mime_bundle, encode_data_url
from diarlib.io.audio import Audio, AudioStream

DOWNLOAD_MIME_TYPE = "application/octet-stream"  # a browser saves this type, and does not render it


class AudioUpload:
    """A button that uploads a recording. A static web page, which has no kernel, shows a note."""

    def __init__(self) -> None:
        self.button = ipywidgets.FileUpload(description="Choose a file", layout={"width": "14em"})

    def get_audio(self) -> Audio | None:
        """Return the last recording that was uploaded, or None."""
        if not (files := self.button.value):
            return None
        if isinstance(files, tuple):  # ipywidgets 7, on Colab, gives a dict keyed by file name
            files = {file["name"]: file for file in files}
        [(name, file)] = files.items()
        return AudioStream(io.BytesIO(file["content"]), name, normalize_id(Path(name).stem))

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        note = "<p><em>In Jupyter, there is a button here for choosing a file.</em></p>"
        return build_mime_bundle(self.button.model_id, note, "[Upload]")


def render_download_links(files: Mapping[str, str]) -> CellOutput:
    """Return a download link for each item of `files`, which maps file names to text."""
    links = (
        f'<a download="{escape(name)}" href="{encode_data_url(DOWNLOAD_MIME_TYPE, text.encode())}">'
        f"{escape(name)}</a>"
        for name, text in files.items()
    )
    return CellOutput(
        text=f"[Download: {', '.join(files)}]", html=f"<p>Download: {', '.join(links)}</p>"
    )
