"""HTML and Markdown outputs for notebook cells."""

import base64
import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape

from diarlib.errors import DiarlibError, check_type


@dataclass(frozen=True, repr=False)
class CellOutput:
    """An output as HTML or Markdown, and as the text that a terminal shows and nbval compares."""

    text: str
    html: str = ""
    markdown: str = ""

    def _repr_html_(self) -> str | None:
        return self.html or None

    def _repr_markdown_(self) -> str | None:
        return self.markdown or None

    def __repr__(self) -> str:
        return self.text


def source(*functions: Callable[..., object]) -> CellOutput:
    """Show the source code of `functions`, so that the book never holds a second copy."""
    try:
        code = "\n\n".join(map(inspect.getsource, functions))
    except (TypeError, OSError):
        raise DiarlibError(f"functions must have Python source code, got {functions!r}") from None
    return CellOutput(code, markdown=f"```python\n{code}```")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> CellOutput:
    """Show a table. Its plain-text form holds every cell, so nbval compares them all."""
    check_type("rows", rows, Iterable, "an iterable")
    for row in (all_rows := [header, *rows]):
        check_type("header and each row", row, Iterable, "an iterable")
    cells = [[str(cell) for cell in row] for row in all_rows]
    body = "".join(_render_row(row, "td") for row in cells[1:])
    return CellOutput(
        text="\n".join(" | ".join(row).replace("\n", " ") for row in cells),
        html='<div style="overflow-x:auto;white-space:pre-line"><table class="table">'
        f"<thead>{_render_row(cells[0], 'th')}</thead><tbody>{body}</tbody></table></div>",
    )


def _render_row(cells: Iterable[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def format_count(count: int, noun: str) -> str:
    """Return "1 turn" or "2 turns", for a `noun` whose plural ends in s."""
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def encode_data_url(mime_type: str, content: bytes) -> str:
    """Return a URL that embeds `content`, so that a page makes no request for it."""
    return f"data:{mime_type};base64,{base64.b64encode(content).decode()}"


def build_mime_bundle(widget_id: str, html: str, text: str) -> dict[str, object]:
    """Return one output in three forms: a widget for Jupyter, HTML for the site, text for nbval."""
    view = {"version_major": 2, "version_minor": 0, "model_id": widget_id}
    return {"application/vnd.jupyter.widget-view+json": view, "text/html": html, "text/plain": text}
