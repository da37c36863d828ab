"""Turns on a time axis, one lane per speaker: the timeline of notebooks and of the report.

Styles are inline, because JupyterLab removes <style> elements from an untrusted notebook.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from diarlib.annotation import Turn, Turns
from diarlib.display.markup import CellOutput, format_count
from diarlib.display.players import player
from diarlib.errors import DiarlibError
from diarlib.evaluation.der import score_recording
from diarlib.io.audio import Audio, open_audio
from diarlib.types import PathLike

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#999999")
TICK_INTERVALS = (  # seconds
    *(0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 20, 30, 60, 120, 240, 720)),
)
MIN_AXIS_WIDTH_CHARACTERS = 26  # of tick labels, on a screen 390 px wide
type Lane = tuple[str, list[Turn], str]  # one row of a timeline: its label, turns and colour

# Inline event handlers, because a notebook and a web page run <script> elements differently.
SEEK_HANDLER = (
    "const audio=this.parentNode.querySelector('audio'),"
    "track=event.target.closest('.timeline-track'),box=track?.getBoundingClientRect();"
    "if(audio&&track){"
    "audio.currentTime=(event.clientX-box.left)/box.width*track.dataset.duration;audio.play()}"
)
MOVE_CURSOR_HANDLER = (
    "const cursor=this.parentNode.querySelector('.timeline-cursor');"
    "cursor.style.left=Math.min(100,100*this.currentTime/cursor.parentNode.dataset.duration)+'%'"
)


def timeline(
    turns: Iterable[Turn],
    *,
    reference: Iterable[Turn] | None = None,
    audio: Audio | PathLike | None = None,
) -> CellOutput:
    """Draw the turns of one recording.

    Args:
        turns: Who spoke when.
        reference: The reference turns, drawn above. Speakers that the scorer maps to each other
            share a colour.
        audio: The recording. A click on the timeline plays it from there, under a moving cursor.
    """
    hypothesis, reference = Turns(turns), Turns(reference or ())
    if (count := max(len(hypothesis.by_recording()), len(reference.by_recording()))) > 1:
        raise DiarlibError(
            f"turns and reference must each be of one recording, got {count}: use by_recording()"
        )
    recording = None if audio is None else open_audio(audio)
    player_html = player(recording).html if recording else ""  # decoding sets recording.duration
    player_html = player_html.replace("<audio ", f'<audio ontimeupdate="{MOVE_CURSOR_HANDLER}" ')
    lanes = list(itertools.chain(*build_lanes(reference, hypothesis)))
    duration = compute_duration(lanes, recording)
    speakers = ", ".join(hypothesis.speakers) or "nobody"
    summary = f"Timeline: {format_count(len(hypothesis), 'turn')} by {speakers}"
    return CellOutput(
        text=f"[{summary}]",
        html=f'<div class="timeline"><div role="img" aria-label="{escape(summary)}" '
        f'onclick="{SEEK_HANDLER}">'
        f"{render_timeline(lanes, duration, lane_height='1.8em', seekable=bool(recording))}"
        f"</div>{player_html}</div>",
    )


def build_lanes(
    reference: Turns, hypothesis: Turns, mapping: Mapping[str, str] | None = None
) -> tuple[list[Lane], list[Lane]]:
    """Return the lanes of the reference speakers, and those of the hypothesis speakers.

    A hypothesis speaker takes the colour of the reference speaker that `mapping` gives for it.
    The default is the scorer's optimal mapping.
    """
    if mapping is None:
        mapping = score_recording(reference, hypothesis).mapping if reference else {}
    palette = itertools.cycle(COLOURS)
    reference_colours = {speaker: next(palette) for speaker in reference.speakers}
    hypothesis_colours = {
        speaker: reference_colours[mapping[speaker]] if speaker in mapping else next(palette)
        for speaker in hypothesis.speakers
    }
    return (
        _group_into_lanes(reference, reference_colours, " (reference)"),
        _group_into_lanes(hypothesis, hypothesis_colours),
    )


def _group_into_lanes(turns: Turns, colours: Mapping[str, str], suffix: str = "") -> list[Lane]:
    groups: dict[str, list[Turn]] = {speaker: [] for speaker in colours}
    for turn in turns:
        groups[turn.speaker].append(turn)
    return [(speaker + suffix, groups[speaker], colour) for speaker, colour in colours.items()]


def compute_duration(lanes: Iterable[Lane], audio: Audio | None) -> float:
    """Return the seconds that cover all turns and the decoded part of `audio`, or 1 if none."""
    end_times = (turn.end for _, turns, _ in lanes for turn in turns)
    return max([audio.duration if audio else 0, *end_times]) or 1


def format_time(seconds: float, decimals: int) -> str:
    """Format `seconds` as m:ss or h:mm:ss, with `decimals` digits after the point."""
    minutes, remainder = divmod(round(seconds, decimals), 60)
    prefix = f"{minutes // 60:.0f}:{minutes % 60:02.0f}" if minutes >= 60 else f"{minutes:.0f}"
    return f"{prefix}:{remainder:0{3 + decimals if decimals else 2}.{decimals}f}"


def render_timeline(
    lanes: Sequence[Lane], duration: float, *, lane_height: str, seekable: bool
) -> str:
    """Return static HTML: a column of labels, beside a track with the lanes and the time axis.

    The caller adds the event handlers.

    Args:
        lanes: The rows, from the top.
        duration: The seconds that the track spans.
        lane_height: A CSS length.
        seekable: Whether the track has a playback cursor.
    """
    labels = "".join(
        f'<div title="{escape(label)}" style="height:{lane_height};overflow:hidden;'
        f'text-overflow:ellipsis">{escape(label)}</div>'
        for label, _, _ in lanes
    )
    rows = "".join(
        f'<div class="timeline-lane" aria-label="{escape(label)}" '
        f'style="position:relative;height:{lane_height}">'
        f"{''.join(_render_bar(turn, label, colour, duration) for turn in turns)}</div>"
        for label, turns, colour in lanes
    )
    cursor = (
        '<div class="timeline-cursor" style="position:absolute;top:0;bottom:0;'
        'border-left:2px solid;pointer-events:none"></div>'
    )
    return (
        f'<div style="display:flex;gap:0.7em;font-size:0.85em;line-height:{lane_height};'
        'white-space:nowrap;print-color-adjust:exact">'
        f'<div aria-hidden="true" style="max-width:35%">{labels}</div>'
        '<div class="timeline-viewport" style="flex:1;min-width:0">'
        f'<div class="timeline-track" data-duration="{duration:.3f}" '
        f'style="position:relative;cursor:{"pointer" if seekable else "auto"}">'
        f"{rows}{_render_axis(duration)}{cursor if seekable else ''}</div></div></div>"
    )


def _render_bar(turn: Turn, label: str, colour: str, duration: float) -> str:
    confidence = "" if turn.confidence is None else f", confidence {turn.confidence:.2f}"
    return (
        f'<div title="{escape(label)}, {format_time(turn.start, 2)} to {format_time(turn.end, 2)}'
        f'{confidence}" data-start="{turn.start:.3f}" data-end="{turn.end:.3f}" '
        f'style="position:absolute;top:15%;height:70%;left:{turn.start / duration:.4%};'
        f'width:{turn.duration / duration:.4%};min-width:2px;background:{colour}"></div>'
    )


def _render_axis(duration: float) -> str:
    """Return ticks at round times, spaced so that their labels fit the narrowest axis."""
    decimals = 1 if duration < 4 else 0  # only then can the interval be under 1 s
    min_interval = duration * len(format_time(duration, decimals)) / MIN_AXIS_WIDTH_CHARACTERS
    interval = next((value for value in TICK_INTERVALS if value >= min_interval), min_interval)
    ticks = "".join(
        f'<div style="position:absolute;left:{index * interval / duration:.3%};'
        'border-left:1px solid #888;padding-left:2px;line-height:1.4em">'
        f"{format_time(index * interval, decimals)}</div>"
        for index in range(int((duration - min_interval) / interval) + 1)
    )
    return (
        '<div class="timeline-axis" aria-hidden="true" '
        f'style="position:relative;height:2em;border-top:1px solid #888">{ticks}</div>'
    )
