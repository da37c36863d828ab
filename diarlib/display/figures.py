"""Matplotlib figures with alt text, and sliders that work in JupyterLab and on a web page."""

import io
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import ipywidgets
import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from diarlib.annotation import Turn, Turns
from diarlib.display.markup import CellOutput, build_mime_bundle, encode_data_url
from diarlib.display.timelines import COLOURS, build_lanes
from diarlib.errors import DiarlibError, check_type

SELECT_FRAME_HANDLER = (
    "const frames=this.closest('.slider').querySelectorAll('img'),"
    "value=frames[this.value].dataset.value;"
    "frames.forEach((frame,index)=>frame.style.display=index==this.value?'':'none');"
    "this.nextSibling.value=value;this.setAttribute('aria-valuetext',value)"
)


def axes(
    rows: int = 1, columns: int = 1, *, height: float = 3.0, **options: Any
) -> tuple[Figure, Any]:
    """Like `pyplot.subplots`, in the book's style: as wide as a page, `height` inches tall."""
    style: Any = {
        "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with matplotlib.rc_context(style):
        figure = Figure(figsize=(7.5, height), dpi=130, layout="constrained", facecolor="white")
        return figure, figure.subplots(rows, columns, **options)


def draw_turns(ax: Axes, turns: Iterable[Turn], reference: Iterable[Turn] = ()) -> None:
    """Draw the lanes of `timeline` on matplotlib axes, with time in seconds along x."""
    lanes = [lane for group in build_lanes(Turns(reference), Turns(turns)) for lane in group]
    for row, (_, lane_turns, colour) in enumerate(lanes):
        x_ranges = [(turn.start, turn.duration) for turn in lane_turns]
        ax.broken_barh(x_ranges, (row - 0.35, 0.7), color=colour)
    ax.set_yticks(range(len(lanes)), [label for label, _, _ in lanes], parse_math=False)
    ax.set_ylim(len(lanes) - 0.4, -0.6)


def _render_image_element(figure: Figure, alt: str, attributes: str) -> str:
    """Embed a figure as an indexed-colour PNG, a third the size of a true-colour one."""
    check_type("figure", figure, Figure, "a Figure")
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    image = image.quantize(63, Image.Quantize.FASTOCTREE)
    # The octree averages each colour with its neighbours, so restore the white background.
    image.putpalette([255 if value > 250 else value for value in image.getpalette() or []])
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    url = encode_data_url("image/png", buffer.getvalue())
    return f'<img class="dark-light" alt="{escape(alt)}" width="750" {attributes} src="{url}">'


def show(figure: Figure, alt: str) -> CellOutput:
    """Show a figure. `alt` describes it for a reader who cannot see it."""
    check_type("alt", alt, str, "a string")
    html = _render_image_element(figure, alt, 'style="max-width:100%"')
    return CellOutput(text=f"[Figure: {alt}]", html=html)


class Slider:
    """A figure that is redrawn as one parameter changes.

    In JupyterLab the widget calls `draw` at each change. A static web page has no kernel, so it
    gets every frame, rendered in advance, and a range input that selects one.

    Args:
        draw: Returns the figure for one value.
        values: The values that the slider can take.
        label: The parameter's name and unit.
        alt: A description of the figure.
        start: The initial value. By default, the first of `values`.
    """

    def __init__(
        self,
        draw: Callable[[Any], Figure],
        values: Iterable[Any],
        *,
        label: str,
        alt: str,
        start: Any = None,
    ) -> None:
        check_type("label", label, str, "a string")
        check_type("values", values, Iterable, "an iterable")
        self.draw, self.values, self.label, self.alt = draw, list(values), label, alt
        if not self.values or (start is not None and start not in self.values):
            raise DiarlibError(f"start must be one of values, {self.values}, got {start!r}")
        self.start_index = 0 if start is None else self.values.index(start)

    def _render_frame(self, index: int, *, visible: bool = True) -> str:
        value = self.values[index]
        style = "max-width:100%" if visible else "max-width:100%;display:none"
        attributes = f'data-value="{escape(str(value))}" style="{style}"'
        alt = f"{self.alt} {self.label}: {value}."
        return _render_image_element(self.draw(value), alt, attributes)

    def build_widget(self) -> ipywidgets.VBox:
        """Return the interactive form, which needs a kernel."""
        control = ipywidgets.SelectionSlider(
            options=[str(value) for value in self.values],
            index=self.start_index,
            description=self.label,
            style={"description_width": "initial"},
            layout={"width": "95%", "max_width": "750px"},
        )
        image = ipywidgets.HTML(self._render_frame(self.start_index))
        control.observe(
            lambda change: setattr(image, "value", self._render_frame(change.new)), "index"
        )
        return ipywidgets.VBox([control, image])

    def _render_static_html(self) -> str:
        frames = "".join(
            self._render_frame(index, visible=index == self.start_index)
            for index in range(len(self.values))
        )
        value = escape(str(self.values[self.start_index]))
        return (
            '<div class="slider"><label style="display:flex;gap:0.8em;align-items:center">'
            f'{escape(self.label)}<input type="range" min="0" max="{len(self.values) - 1}" '
            f'value="{self.start_index}" aria-valuetext="{value}" autocomplete="off" '
            f'style="flex:1;min-width:5em" oninput="{SELECT_FRAME_HANDLER}">'
            f'<output style="min-width:3em">{value}</output></label>{frames}</div>'
        )

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        return build_mime_bundle(
            self.build_widget().model_id, self._render_static_html(), f"[Slider: {self.label}]"
        )
